# The addon needs nothing of CUDA's to build: it declares what it calls, and opens the libraries at run time.

cmake_minimum_required(VERSION 3.16)
project(haft_cuda LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(Threads REQUIRED)
add_compile_options(-O1 -Wall -Wextra -Werror)
include_directories(native)
link_libraries(Threads::Threads ${CMAKE_DL_LIBS})

file(GLOB addon_sources CONFIGURE_DEPENDS native/binding/*.cc native/runtime/*.cc)
add_library(haft_cuda MODULE ${addon_sources})
target_include_directories(haft_cuda SYSTEM PRIVATE ${NODE_API_INCLUDE_DIR} ${NODE_ADDON_API_INCLUDE_DIR})
target_compile_definitions(haft_cuda PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
set_target_properties(haft_cuda PROPERTIES PREFIX "" SUFFIX ".node")

# The tests build these themselves. They are listed so that clang-tidy knows their flags.
file(GLOB test_sources test/abi/*.cc test/driver/*.cc)
add_library(haft_cuda_tests OBJECT EXCLUDE_FROM_ALL ${test_sources})
