# The addon needs nothing of Open MPI's to build: it declares what it calls, and opens the library at run time.

cmake_minimum_required(VERSION 3.16)
project(haft_mpi LANGUAGES CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(Threads REQUIRED)

add_library(haft_mpi MODULE native/addon.cc native/communicator.cc native/open_mpi.cc native/reductions.cc)
set_target_properties(haft_mpi PROPERTIES
  PREFIX "" SUFFIX ".node" CXX_STANDARD 17 CXX_EXTENSIONS OFF CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(haft_mpi SYSTEM PRIVATE ${NODE_API_INCLUDE_DIR} ${NODE_ADDON_API_INCLUDE_DIR})
target_compile_definitions(haft_mpi PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_compile_options(haft_mpi PRIVATE -Wall -Wextra -Werror)
set_source_files_properties(native/addon.cc PROPERTIES COMPILE_OPTIONS -O1)
target_link_libraries(haft_mpi PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
# The MPI thread lasts as long as the process, so its code must never be unloaded.
target_link_options(haft_mpi PRIVATE "LINKER:-z,nodelete")
