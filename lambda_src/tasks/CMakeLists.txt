# Each task is a library, so that a function compiles and links only its own. What tasks share is in
# the library of their decoder, and `tensors` is part of the handler, whose three steps it is.
add_library(torchcdk_tasks INTERFACE)
file(GLOB headers CONFIGURE_DEPENDS "*.h")
list(FILTER headers EXCLUDE REGEX "/(task|tensors|texts|photos)\\.h$")
foreach(header IN LISTS headers)
  cmake_path(GET header STEM task)
  torchcdk_library(torchcdk_${task} SOURCES ${task}.cpp LINKS torchcdk_handler)
  target_link_libraries(torchcdk_tasks INTERFACE torchcdk_${task})
endforeach()
