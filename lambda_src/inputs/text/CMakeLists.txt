torchcdk_library(torchcdk_text
  FOLDERS .
  SOURCES "${PROJECT_SOURCE_DIR}/tasks/texts.cpp" "${PROJECT_SOURCE_DIR}/tasks/candidates.cpp"
  LINKS torchcdk_handler utf8proc pcre2-8)
target_compile_definitions(torchcdk_text PRIVATE PCRE2_CODE_UNIT_WIDTH=8)
