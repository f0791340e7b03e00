# Each task is a library, so that a function compiles and links only its own. What tasks share is in
# the library of their decoder, and the handler has `tensors` and `tables`, which are its three steps.
add_library(torchcdk_tasks INTERFACE)
file(GLOB headers CONFIGURE_DEPENDS "*.h")
list(FILTER headers EXCLUDE REGEX "/(task|tensors|tables|texts|photos|candidates)\\.h$")
foreach(header IN LISTS headers)
  cmake_path(GET header STEM task)
  # A large task has its parts in a folder of its name.
  torchcdk_library(torchcdk_${task} FOLDERS ${task} SOURCES ${task}.cpp LINKS torchcdk_handler)
  include(${task}/links.cmake OPTIONAL)
  target_link_libraries(torchcdk_tasks INTERFACE torchcdk_${task})
  string(APPEND names "${task}\n")
endforeach()
file(WRITE "${PROJECT_BINARY_DIR}/tasks.txt" "${names}")

# Every function has the routes of every task, to tell a caller which task a route is for.
file(GLOB files CONFIGURE_DEPENDS "*_routes.cpp")
foreach(file IN LISTS files)
  string(REGEX REPLACE ".*/(.*)_routes.cpp" "\\1" task "${file}")
  string(APPEND declarations "namespace ${task} { TaskRoutes routes(); }\n")
  string(APPEND entries "      named(\"${task}\", ${task}::routes()),\n")
endforeach()
configure_file(all_routes.cpp.in listed.cpp @ONLY)
torchcdk_library(torchcdk_routes FOLDERS *_routes SOURCES *_routes.cpp LINKS torchcdk_handler)
target_sources(torchcdk_routes PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/listed.cpp")
target_compile_options(torchcdk_routes PRIVATE -O2)
target_link_libraries(torchcdk_handler PUBLIC torchcdk_routes)
