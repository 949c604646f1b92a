# scripts/build.mjs configures and runs this. It passes the folders of the Node-API headers, and adds any libraries
# that it has unpacked to CMAKE_PREFIX_PATH.

cmake_minimum_required(VERSION 3.16)
project(haft_cpu LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/libraries.cmake)
if(HAFT_MISSING)
  message(FATAL_ERROR "These libraries are missing or too old: ${HAFT_MISSING}")
endif()
find_package(OpenMP REQUIRED)
find_package(Threads REQUIRED)

# Contraction would make a result depend on the compiler. Kernels ask for fused multiply-adds where they want them.
# The arena holds values of every type in turn, so type-based alias analysis does not apply.
add_compile_options(-Wall -Wextra -Werror -ffp-contract=off -fno-math-errno -fno-strict-aliasing)

# scripts/sanitize.mjs sets this. More optimisation would take several times as long to compile.
if(HAFT_SANITIZERS)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -fno-omit-frame-pointer")
  add_compile_options(-fsanitize=${HAFT_SANITIZERS} -fno-sanitize-recover=all -Wno-error)
  add_link_options(-fsanitize=${HAFT_SANITIZERS})
  set(linalg_optimisation -O0)
else()
  set(linalg_optimisation -O2)
endif()

# The executor knows nothing of Node.
file(GLOB executor_sources CONFIGURE_DEPENDS native/base/*.cc native/kernels/*.cc native/runtime/*.cc native/simd/*.cc)
file(GLOB linalg_sources CONFIGURE_DEPENDS native/linalg/*.cc)
add_library(haft_executor STATIC ${linalg_sources} ${executor_sources})
# Eigen must start no team of its own, and takes much longer to compile at -O3.
set_source_files_properties(${linalg_sources} PROPERTIES
  COMPILE_DEFINITIONS EIGEN_DONT_PARALLELIZE COMPILE_OPTIONS "${linalg_optimisation}")
target_include_directories(haft_executor PUBLIC native)
target_include_directories(haft_executor SYSTEM PRIVATE ${HIGHWAY_INCLUDE_DIR} ${EIGEN_INCLUDE_DIR})
# AVX-512, AVX2, NEON and the portable fallback. Others would add build time, and few machines would gain.
target_compile_definitions(haft_executor PRIVATE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
target_link_libraries(haft_executor PRIVATE ${HIGHWAY_LIBRARY} ${CMAKE_DL_LIBS} OpenMP::OpenMP_CXX Threads::Threads)

# The executor opens this when it first needs oneDNN.
add_library(haft_onednn MODULE native/onednn/module.cc)
target_include_directories(haft_onednn PRIVATE native)
target_include_directories(haft_onednn SYSTEM PRIVATE ${ONEDNN_INCLUDE_DIR})
target_link_libraries(haft_onednn PRIVATE ${ONEDNN_LIBRARY} OpenMP::OpenMP_CXX)
add_dependencies(haft_executor haft_onednn)

add_executable(haft_executor_test EXCLUDE_FROM_ALL native/test/executor_test.cc)
target_link_libraries(haft_executor_test PRIVATE haft_executor)

add_library(haft_cpu MODULE native/binding/addon.cc)
target_include_directories(haft_cpu SYSTEM PRIVATE ${NODE_API_INCLUDE_DIR} ${NODE_ADDON_API_INCLUDE_DIR})
target_compile_definitions(haft_cpu PRIVATE NAPI_VERSION=8 NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
target_link_libraries(haft_cpu PRIVATE haft_executor)
if(APPLE)
  # Node-API's symbols are in the node program. scripts/linked.mjs rewrites the libraries' paths.
  target_link_options(haft_cpu PRIVATE "LINKER:-undefined,dynamic_lookup")
  set(module_options "LINKER:-headerpad_max_install_names")
else()
  # An old-style rpath also applies to the libraries' own dependencies. The compute thread outlives the worker that
  # loaded the addon, so its code must never be unloaded.
  set(module_options "LINKER:--disable-new-dtags" "LINKER:-z,nodelete")
endif()
foreach(module haft_cpu haft_onednn)
  target_link_options(${module} PRIVATE ${module_options})
  set_target_properties(${module} PROPERTIES PREFIX "" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN")
endforeach()
set_target_properties(haft_cpu PROPERTIES SUFFIX ".node")
set_target_properties(haft_onednn PROPERTIES SUFFIX ".so")
