# Each file is the same code for another CPU, so they cannot be one unit.
add_library(torchcdk_kernels STATIC EXCLUDE_FROM_ALL avx2.cpp plain.cpp)
target_include_directories(torchcdk_kernels PUBLIC "${PROJECT_SOURCE_DIR}")
target_compile_options(torchcdk_kernels PRIVATE -Wall -Wextra -Wno-missing-field-initializers
                                                -Wno-psabi -fno-math-errno)
set_source_files_properties(plain.cpp PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
set_target_properties(torchcdk_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                  CXX_VISIBILITY_PRESET hidden)
