# Each task is a library, so that a function compiles and links only its own. `tensors` is part of
# the handler, whose three steps it is.
torchcdk_library(torchcdk_texts SOURCES texts.cpp LINKS torchcdk_handler torchcdk_text)
torchcdk_library(torchcdk_photos SOURCES photos.cpp LINKS torchcdk_handler torchcdk_image)
add_library(torchcdk_tasks INTERFACE)

file(GLOB files CONFIGURE_DEPENDS "*_*.cpp")
foreach(file IN LISTS files)
  cmake_path(GET file STEM task)
  file(STRINGS "${file}" shared REGEX "^#include \"tasks/(texts|photos)\\.h\"")
  list(TRANSFORM shared REPLACE ".*/(.*)\\.h\"" "torchcdk_\\1")
  torchcdk_library(torchcdk_${task} SOURCES "${file}" LINKS torchcdk_handler ${shared})
  target_link_libraries(torchcdk_tasks INTERFACE torchcdk_${task})
endforeach()
