# scripts/build.mjs configures and runs this, and passes the folders of the Node-API headers.

cmake_minimum_required(VERSION 3.16)
project(haft_c_api LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# It is all bookkeeping, which gains nothing from more, and compiles in half the time.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

find_package(Threads REQUIRED)
include_directories(include native)
# With the last but one, a definition whose signature differs from its header's does not compile.
add_compile_options(-Wall -Wextra -Wmissing-declarations -Werror)

# Each folder is compiled as one unit, which spares reading the standard headers again for every small file.
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
foreach(folder base channel eager graph)
  file(GLOB sources CONFIGURE_DEPENDS native/${folder}/*.cc)
  add_library(haft_${folder} OBJECT ${sources})
endforeach()

add_library(tensorflow SHARED)
target_link_libraries(tensorflow PRIVATE haft_base haft_channel haft_eager haft_graph Threads::Threads ${CMAKE_DL_LIBS})
# It registers handlers for fork and exit, so its code must never be unloaded.
target_link_options(tensorflow PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map" "LINKER:-z,nodelete" "LINKER:-z,defs")
set_target_properties(tensorflow PROPERTIES SOVERSION 2 LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)

# TensorFlow comes as two libraries, and many programs link both. This one only leads to the other.
file(GENERATE OUTPUT empty.cc CONTENT "")
add_library(tensorflow_framework SHARED ${CMAKE_CURRENT_BINARY_DIR}/empty.cc)
target_link_libraries(tensorflow_framework PRIVATE tensorflow)
target_link_options(tensorflow_framework PRIVATE "LINKER:--no-as-needed")
set_target_properties(tensorflow_framework PROPERTIES SOVERSION 2 BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")

# What Node loads: the host's end of the channel, and the loader of device plug-ins.
file(GLOB addon_sources CONFIGURE_DEPENDS native/addon/*.cc)
add_library(haft_c_api MODULE ${addon_sources} native/channel/protocol.cc)
target_include_directories(haft_c_api SYSTEM PRIVATE ${NODE_API_INCLUDE_DIR} ${NODE_ADDON_API_INCLUDE_DIR})
target_compile_definitions(haft_c_api PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(haft_c_api PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(haft_c_api PRIVATE "LINKER:-z,nodelete")
# Its files need flags of their own, which clang-tidy finds only if each is compiled alone.
set_target_properties(haft_c_api PROPERTIES PREFIX "" SUFFIX ".node" UNITY_BUILD OFF)
