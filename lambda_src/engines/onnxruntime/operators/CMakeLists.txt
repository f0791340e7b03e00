# The builder's Python runs the same operators, from a library that is given ONNX Runtime's API.
file(GLOB sources CONFIGURE_DEPENDS "*.cpp")
add_library(torchcdk_operators MODULE EXCLUDE_FROM_ALL ${sources})
target_compile_definitions(torchcdk_operators PRIVATE ORT_API_MANUAL_INIT)
target_compile_options(torchcdk_operators PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_libraries(torchcdk_operators PRIVATE torchcdk_kernels)
target_link_options(torchcdk_operators PRIVATE -static-libstdc++ LINKER:--exclude-libs,ALL
                                               LINKER:-z,nodelete)
set_target_properties(torchcdk_operators PROPERTIES
  UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
