// NVRTC, modules and launches.
//
// An image is text: the target, and for each kernel a line with its name, its launch bound, the size of each of its
// parameters, and the shared object that has its host code. Those objects are kept under a hash of the kernel's source,
// so a kernel that was once compiled in a batch is not compiled again.

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <sstream>

#include "api/nvrtc.h"
#include "grid.h"

namespace haft::cuda {

HAFT_DRIVER_FUNCTIONS(TEST_DRIVER_DECLARE)
HAFT_NVRTC_FUNCTIONS(TEST_DRIVER_DECLARE)

struct ProgramObject {
  std::string source;
  std::string log;
  std::string image;
  bool is_ptx = false;
};

struct KernelObject : Object {
  HostKernel host;
  unsigned bound = 0;
  std::string parameter_sizes;
};

struct ModuleObject : Object {
  std::map<std::string, KernelObject> kernels;
};

namespace {

constexpr int kNvrtcInvalidInput = 3;
constexpr std::array<int, 3> kArchitectures = {75, 80, 90};
constexpr const char* kKernelStart = "extern \"C\" __global__ void __launch_bounds__(";

std::string OwnPath() {
  Dl_info info{};
  dladdr(&kArchitectures, &info);
  const std::unique_ptr<char, void (*)(void*)> path(realpath(info.dli_fname, nullptr), std::free);
  return path.get();
}

struct ParsedKernel {
  std::string name;
  std::string bound;
  std::string parameter_sizes;
  // Its source, and a function that calls it with an array of words.
  std::string host_source;
};

ParsedKernel Parse(const std::string& source) {
  std::istringstream text(source.substr(std::strlen(kKernelStart)));
  ParsedKernel kernel;
  std::string parameters;
  std::getline(text, kernel.bound, ')');
  std::getline(text >> std::ws, kernel.name, '(');
  std::getline(text, parameters, ')');
  std::istringstream list(parameters);
  std::string arguments;
  for (std::string parameter; std::getline(list, parameter, ',');) {
    const std::string type = parameter.substr(0, parameter.rfind(' '));
    const std::string index = std::to_string(kernel.parameter_sizes.size());
    arguments.append(arguments.empty() ? "(" : ", (").append(type).append(")words[").append(index).append("]");
    kernel.parameter_sizes += type.find('*') != std::string::npos || type.find("long") != std::string::npos ? '8' : '4';
  }
  kernel.host_source = source + "extern \"C\" UNCHECKED void " + kernel.name +
                       "_entry(const unsigned long long* words) {" + kernel.name + "(" + arguments + "); }\n";
  return kernel;
}

// Compiles `source` into one shared object, which then has each of `paths` as a name.
bool CompileForHost(const std::string& folder, const std::string& source, const std::vector<std::string>& paths,
                    std::string& log) {
  static std::atomic<int> serial = 0;
  const std::string stem = folder + "/kernels/partial-" + std::to_string(getpid()) + "-" + std::to_string(serial++);
  std::ofstream(stem + ".cc") << source;
  FILE* compiler = popen(("'" + folder + "/compile-kernels' '" + stem + "' 2>&1").c_str(), "r");
  for (int byte = std::fgetc(compiler); byte != EOF; byte = std::fgetc(compiler)) log += static_cast<char>(byte);
  bool is_compiled = pclose(compiler) == 0;
  for (const std::string& path : paths) {
    is_compiled = is_compiled && (link((stem + ".so").c_str(), path.c_str()) == 0 || errno == EEXIST);
  }
  for (const char* extension : {".cc", ".so"}) std::remove((stem + extension).c_str());
  return is_compiled;
}

bool Compile(ProgramObject& program) {
  const std::string own_path = OwnPath();
  const std::string folder = own_path.substr(0, own_path.rfind('/'));
  const std::string& source = program.source;
  const std::string prelude = source.substr(0, source.find(kKernelStart));
  std::string missing_source = prelude;
  std::vector<std::string> missing_paths;
  for (size_t start = prelude.size(); start < source.size();) {
    const size_t end = std::min(source.find(kKernelStart, start + 1), source.size());
    const ParsedKernel kernel = Parse(source.substr(start, end - start));
    const std::string path =
        folder + "/kernels/" + std::to_string(std::hash<std::string>()(prelude + kernel.host_source));
    program.image += kernel.name + " " + kernel.bound + " " + kernel.parameter_sizes + " " + path + "\n";
    if (access(path.c_str(), F_OK) != 0) {
      missing_source += kernel.host_source;
      missing_paths.push_back(path);
    }
    start = end;
  }
  return missing_paths.empty() || CompileForHost(folder, missing_source, missing_paths, program.log);
}

void ReadOptions(ProgramObject& program, const std::vector<std::string>& options) {
  for (const std::string& option : options) {
    if (option == "--std=c++17" || option == "--fmad=false") continue;
    for (const int architecture : kArchitectures) {
      const std::string number = std::to_string(architecture);
      if (option == "--gpu-architecture=sm_" + number) program.image = "cubin " + number + "\n";
      if (option == "--gpu-architecture=compute_" + number) program.image = "ptx " + number + "\n";
    }
    Expect(!program.image.empty(), "a known option");
  }
  Expect(!program.image.empty(), "an architecture");
  program.is_ptx = program.image[0] == 'p';
}

int Give(const char* name, const std::string& text, char* bytes) {
  return Call(name, kNvrtcInvalidInput, [&] { std::memcpy(bytes, text.c_str(), text.size() + 1); });
}

}  // namespace

extern "C" const char* nvrtcGetErrorString(int status) {
  return status == kNvrtcCompilation ? "NVRTC_ERROR_COMPILATION" : LastReason();
}

int nvrtcVersion(int* major, int* minor) {
  return Call(__func__, kNvrtcInvalidInput, [&] {
    *major = static_cast<int>(Setting("TEST_DRIVER_VERSION", 13000) / 1000);
    *minor = 0;
  });
}

int nvrtcGetNumSupportedArchs(int* count) {
  return Call(__func__, kNvrtcInvalidInput, [&] { *count = kArchitectures.size(); });
}

int nvrtcGetSupportedArchs(int* list) {
  return Call(__func__, kNvrtcInvalidInput, [&] { std::copy(kArchitectures.begin(), kArchitectures.end(), list); });
}

int nvrtcCreateProgram(ProgramHandle* program, const char* source, const char* /*name*/, int header_count,
                       const char* const* /*headers*/, const char* const* /*header_names*/) {
  return Call(__func__, kNvrtcInvalidInput, [&] {
    Expect(header_count == 0 && std::strstr(source, "#include") == nullptr, "source that needs no header");
    *program = new ProgramObject{source, "", ""};
  });
}

int nvrtcDestroyProgram(ProgramHandle* program) {
  return Call(__func__, kNvrtcInvalidInput, [&] { delete *program; });
}

int nvrtcCompileProgram(ProgramHandle program, int count, const char* const* options) {
  const int status = Call(__func__, kNvrtcInvalidInput, [&] { ReadOptions(*program, {options, options + count}); });
  if (status != 0) return status;
  return Compile(*program) ? 0 : kNvrtcCompilation;
}

int nvrtcGetProgramLogSize(ProgramHandle program, size_t* size) {
  return Call(__func__, kNvrtcInvalidInput, [&] { *size = program->log.size() + 1; });
}

int nvrtcGetProgramLog(ProgramHandle program, char* log) {
  return Give(__func__, program->log, log);
}

int nvrtcGetCUBINSize(ProgramHandle program, size_t* size) {
  return Call(__func__, kNvrtcInvalidInput, [&] { *size = program->is_ptx ? 0 : program->image.size() + 1; });
}

int nvrtcGetCUBIN(ProgramHandle program, char* image) {
  return Give(__func__, program->image, image);
}

int nvrtcGetPTXSize(ProgramHandle program, size_t* size) {
  return Call(__func__, kNvrtcInvalidInput, [&] { *size = program->image.size() + 1; });
}

int nvrtcGetPTX(ProgramHandle program, char* image) {
  return Give(__func__, program->image, image);
}

int cuModuleLoadData(ModuleHandle* module, const void* image) {
  return Call(__func__, kErrorInvalidValue, [&] {
    ExpectNoCapture();
    std::istringstream text(static_cast<const char*>(image));
    std::string kind;
    int architecture = 0;
    text >> kind >> architecture;
    const int own = CurrentContext().architecture;
    Expect(kind == "cubin" ? architecture == own : kind == "ptx" && architecture <= own, "an image for this GPU");
    // Kernels find the hooks of grid.cc by name.
    static const void* const self = dlopen(OwnPath().c_str(), RTLD_NOW | RTLD_GLOBAL);
    auto loaded = std::make_unique<ModuleObject>();
    for (std::string name, path; text >> name;) {
      KernelObject& kernel = loaded->kernels[name];
      std::getline(text >> kernel.bound >> kernel.parameter_sizes >> std::ws, path);
      void* library = self != nullptr ? dlopen(path.c_str(), RTLD_NOW) : nullptr;
      if (library == nullptr) throw Refusal{kErrorInvalidValue, dlerror()};
      kernel.host = {name, reinterpret_cast<void (*)(const uint64_t*)>(dlsym(library, (name + "_entry").c_str())),
                     static_cast<const char* const*>(dlsym(library, "test_driver_shared_memory"))};
    }
    *module = loaded.release();
  });
}

int cuModuleUnload(ModuleHandle module) {
  return Call(__func__, kErrorInvalidValue, [&] { Destroy(module); });
}

int cuModuleGetFunction(KernelHandle* kernel, ModuleHandle module, const char* name) {
  return Call(__func__, kErrorInvalidValue, [&] {
    Expect(Use(module).kernels.count(name) == 1, "a kernel of this module");
    *kernel = &module->kernels[name];
  });
}

int cuLaunchKernel(KernelHandle kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, StreamHandle stream, void** parameters,
                   void** extra) {
  return Call(__func__, kErrorInvalidValue, [&] {
    Expect(grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1 && shared_bytes == 0 && extra == nullptr,
           "a one-dimensional launch with static shared memory");
    Expect(grid_x > 0 && grid_x < 1U << 31, "between 1 and 2^31 - 1 blocks");
    Expect(block_x > 0 && block_x <= std::min(Use(kernel).bound, 1024U), "a block within the kernel's bound");
    Expect(kernel->parameter_sizes.size() * sizeof(uint64_t) <= 4096, "parameters of 4 kB at most");
    std::vector<uint64_t> words(kernel->parameter_sizes.size());
    for (size_t index = 0; index < words.size(); index++) {
      std::memcpy(&words[index], parameters[index], kernel->parameter_sizes[index] - '0');
    }
    Use(stream).Add([=, context = current_context] {
      ExpectLive(kernel);
      RunGrid(context, kernel->host, grid_x, block_x, words);
    });
  });
}

}  // namespace haft::cuda
