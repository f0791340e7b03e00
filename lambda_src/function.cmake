# One function: the sources in TORCHCDK_FUNCTION_DIR, which the builder sets for each build.
set(TORCHCDK_FUNCTION_DIR "" CACHE PATH "The function's C and C++ sources")
set(TORCHCDK_FUNCTION_SOURCES "" CACHE STRING "Its files to compile")
set(TORCHCDK_FUNCTION_LIBRARIES "" CACHE STRING "The libraries that those sources need")
set(TORCHCDK_FUNCTION_FLAGS "" CACHE STRING "The user's compiler flags")
set(TORCHCDK_AWS_LAMBDA_DIR "" CACHE PATH "The sources of aws-lambda-cpp")
if(NOT TORCHCDK_FUNCTION_DIR)
  return()
endif()

if(TORCHCDK_AWS_LAMBDA_DIR)
  file(GLOB sources "${TORCHCDK_AWS_LAMBDA_DIR}/src/*.cpp")
  block()
    set(PROJECT_VERSION_MAJOR 0)
    set(PROJECT_VERSION_MINOR 2)
    set(PROJECT_VERSION_PATCH 6)
    set(PROJECT_VERSION 0.2.6)
    configure_file("${TORCHCDK_AWS_LAMBDA_DIR}/src/version.cpp.in" aws-lambda-version.cpp)
  endblock()
  # This copy is patched for AWS's Python client, which added an X-Ray parameter to `failure` and
  # to a constructor. Handlers are written for AWS's own signatures, so it gets a default.
  set(header "${TORCHCDK_AWS_LAMBDA_DIR}/include/aws/lambda-runtime/runtime.h")
  file(READ "${header}" text)
  string(REPLACE "& xray_response)" "& xray_response = {})" text "${text}")
  file(CONFIGURE OUTPUT "${header}" CONTENT "${text}" @ONLY)
  add_library(aws_lambda_runtime STATIC ${sources} "${PROJECT_BINARY_DIR}/aws-lambda-version.cpp")
  target_include_directories(aws_lambda_runtime SYSTEM PRIVATE "${TORCHCDK_AWS_LAMBDA_DIR}/include")
  target_compile_definitions(aws_lambda_runtime PRIVATE AWS_LAMBDA_LOG=0)
  target_link_libraries(aws_lambda_runtime PUBLIC curl)
endif()

list(TRANSFORM TORCHCDK_FUNCTION_SOURCES PREPEND "${TORCHCDK_FUNCTION_DIR}/")
# Every header is on offer, since what the sources use decides the libraries.
add_library(function_objects OBJECT ${TORCHCDK_FUNCTION_SOURCES})
target_include_directories(function_objects PRIVATE
  "${TORCHCDK_FUNCTION_DIR}" "${TORCHCDK_FUNCTION_DIR}/include" "${PROJECT_SOURCE_DIR}")
target_link_libraries(function_objects PRIVATE torch_libraries)
if(TORCHCDK_AWS_LAMBDA_DIR)
  target_include_directories(function_objects SYSTEM PRIVATE "${TORCHCDK_AWS_LAMBDA_DIR}/include")
endif()
target_compile_options(function_objects PRIVATE
  -O2 "-ffile-prefix-map=${TORCHCDK_FUNCTION_DIR}/=" ${TORCHCDK_FUNCTION_FLAGS})
file(GENERATE OUTPUT objects.txt CONTENT "$<JOIN:$<TARGET_OBJECTS:function_objects>,\n>")

add_executable(handler $<TARGET_OBJECTS:function_objects>)
if(torchcdk_handler IN_LIST TORCHCDK_FUNCTION_LIBRARIES)
  target_link_libraries(torchcdk_handler PUBLIC torchcdk_new)
endif()
target_link_libraries(handler PRIVATE ${TORCHCDK_FUNCTION_LIBRARIES} ${TORCHCDK_FUNCTION_FLAGS})
