// The driver API, but for modules and launches.

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "machine.h"

namespace haft::cuda {

HAFT_DRIVER_FUNCTIONS(TEST_DRIVER_DECLARE)

struct EventObject : Object {
  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  uint64_t position = 0;
  bool was_queried = false;
};

struct GraphObject : Object {
  std::vector<Work> nodes;
};

struct GraphExecObject : GraphObject {};

namespace {

constexpr size_t kAlignment = 256;

std::array<ContextObject, 2> contexts;
std::map<const char*, size_t> pinned;
bool is_initialised = false;

int DriverCall(const char* name, const std::function<void()>& body) {
  return Call(name, kErrorInvalidValue, [&] {
    Expect(is_initialised, "cuInit to come first");
    body();
  });
}

int GpuCount() {
  return static_cast<int>(Setting("TEST_DRIVER_GPUS", contexts.size()));
}

size_t MemoryBytes() {
  return Setting("TEST_DRIVER_MEMORY", int64_t{1} << 30);
}

ContextObject& ContextOf(int device) {
  Expect(device >= 0 && device < GpuCount(), "a GPU that exists");
  contexts[device].architecture = device == 0 ? static_cast<int>(Setting("TEST_DRIVER_ARCHITECTURE", 90)) : 80;
  return contexts[device];
}

void ExpectPinned(const void* pointer, size_t bytes) {
  const auto* first = static_cast<const char*>(pointer);
  auto found = pinned.upper_bound(first);
  Expect(found != pinned.begin(), "pinned memory in a copy");
  --found;
  Expect(first + bytes <= found->first + found->second, "pinned memory in a copy");
}

void Reach(const EventObject& event) {
  event.timeline->RunUntil(event.position, CurrentContext());
}

}  // namespace

int cuInit(unsigned flags) {
  return Call(__func__, kErrorInvalidValue, [&] {
    Expect(flags == 0, "no flags");
    if (GpuCount() == 0) throw Refusal{kErrorNoDevice, "CUDA_ERROR_NO_DEVICE"};
    is_initialised = true;
  });
}

int cuGetErrorName(int /*status*/, const char** name) {
  *name = LastReason();
  return 0;
}

int cuDriverGetVersion(int* version) {
  return DriverCall(__func__, [&] { *version = static_cast<int>(Setting("TEST_DRIVER_VERSION", 13000)); });
}

int cuDeviceGetCount(int* count) {
  return DriverCall(__func__, [&] { *count = GpuCount(); });
}

int cuDeviceGet(int* device, int ordinal) {
  return DriverCall(__func__, [&] { *device = static_cast<int>(&ContextOf(ordinal) - contexts.data()); });
}

int cuDeviceGetName(char* name, int length, int device) {
  return DriverCall(__func__, [&] { std::snprintf(name, length, "Test driver %d (not a GPU)", device); });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return DriverCall(__func__, [&] {
    Expect(attribute == kAttributeMajor || attribute == kAttributeMinor, "a known attribute");
    const int architecture = ContextOf(device).architecture;
    *value = attribute == kAttributeMajor ? architecture / 10 : architecture % 10;
  });
}

int cuDeviceTotalMem_v2(size_t* bytes, int /*device*/) {
  return DriverCall(__func__, [&] { *bytes = MemoryBytes(); });
}

int cuDevicePrimaryCtxRetain(ContextHandle* context, int device) {
  return DriverCall(__func__, [&] {
    *context = &ContextOf(device);
    // A real fault lasts as long as the process. Here a test can go on with a new stream.
    (*context)->fault.reset();
    (*context)->references++;
  });
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return DriverCall(__func__, [&] {
    ContextObject& context = contexts.at(device);
    Expect(context.references-- > 0, "a context that was retained");
    if (context.references > 0) return;
    Expect(context.allocated_bytes == 0 && CountObjects(&context) == 0, "no leaks when a context ends");
  });
}

int cuCtxSetCurrent(ContextHandle context) {
  return DriverCall(__func__, [&] { current_context = context; });
}

int cuMemAlloc_v2(Address* address, size_t bytes) {
  return DriverCall(__func__, [&] {
    ContextObject& context = CurrentContext();
    ExpectNoCapture();
    Expect(bytes > 0, "some bytes");
    if (context.allocated_bytes + bytes > MemoryBytes()) throw Refusal{kErrorOutOfMemory, "CUDA_ERROR_OUT_OF_MEMORY"};
    // The gap keeps an overrun out of the next allocation.
    *address = reinterpret_cast<Address>(std::aligned_alloc(kAlignment, (bytes / kAlignment + 2) * kAlignment));
    allocations[*address] = {&context, std::vector<Stamp>(bytes, kUnwritten)};
    context.allocated_bytes += bytes;
  });
}

// It waits for no stream, which the real one does not promise either.
int cuMemFree_v2(Address address) {
  return DriverCall(__func__, [&] {
    ExpectNoCapture();
    const auto found = allocations.find(address);
    Expect(found != allocations.end() && found->second.context == current_context, "an allocation of this context");
    current_context->allocated_bytes -= found->second.stamps.size();
    allocations.erase(found);
    std::free(AsPointer(address));
  });
}

int cuMemHostAlloc(void** pointer, size_t bytes, unsigned /*flags*/) {
  return DriverCall(__func__, [&] {
    CurrentContext();
    ExpectNoCapture();
    *pointer = std::malloc(bytes);
    pinned[static_cast<char*>(*pointer)] = bytes;
  });
}

int cuMemFreeHost(void* pointer) {
  return DriverCall(__func__, [&] {
    Expect(pinned.erase(static_cast<char*>(pointer)) == 1, "pinned memory");
    std::free(pointer);
  });
}

int cuMemcpyHtoDAsync_v2(Address to, const void* from, size_t bytes, StreamHandle stream) {
  return DriverCall(__func__, [&] {
    Use(stream).Add([=, context = current_context] {
      ExpectPinned(from, bytes);
      std::memcpy(ToWrite(context, AsPointer(to), bytes), from, bytes);
    });
  });
}

int cuMemcpyDtoHAsync_v2(void* to, Address from, size_t bytes, StreamHandle stream) {
  return DriverCall(__func__, [&] {
    Use(stream).Add([=, context = current_context] {
      ExpectPinned(to, bytes);
      std::memcpy(to, ToRead(context, AsPointer(from), bytes), bytes);
    });
  });
}

int cuMemcpyDtoDAsync_v2(Address to, Address from, size_t bytes, StreamHandle stream) {
  return DriverCall(__func__, [&] {
    Expect(to + bytes <= from || from + bytes <= to, "a copy that does not overlap");
    Use(stream).Add([=, context = current_context] {
      std::memcpy(ToWrite(context, AsPointer(to), bytes), ToRead(context, AsPointer(from), bytes), bytes);
    });
  });
}

int cuStreamCreate(StreamHandle* stream, unsigned flags) {
  return DriverCall(__func__, [&] {
    CurrentContext();
    Expect(flags == kStreamNonBlocking, "a stream that does not wait for the default one");
    *stream = new StreamObject();
  });
}

int cuStreamDestroy_v2(StreamHandle stream) {
  return DriverCall(__func__, [&] { Destroy(stream); });
}

int cuStreamSynchronize(StreamHandle stream) {
  return DriverCall(__func__, [&] {
    ExpectNoCapture();
    Timeline& timeline = *Use(stream).timeline;
    timeline.RunUntil(timeline.end(), CurrentContext());
  });
}

int cuStreamBeginCapture_v2(StreamHandle stream, int mode) {
  return DriverCall(__func__, [&] {
    Expect(mode == kCaptureThreadLocal, "a capture that leaves other threads alone");
    ExpectNoCapture();
    Use(stream).is_capture_broken = false;
    capturing_stream = stream;
  });
}

int cuStreamEndCapture(StreamHandle stream, GraphHandle* graph) {
  // Even a failure ends the capture.
  const bool was_capturing = std::exchange(capturing_stream, nullptr) == stream;
  std::vector<Work> nodes = std::exchange(stream->captured, {});
  return DriverCall(__func__, [&] {
    Expect(was_capturing && !Use(stream).is_capture_broken, "a capture that this thread began and did not break");
    *graph = new GraphObject();
    (*graph)->nodes = std::move(nodes);
  });
}

int cuGraphInstantiateWithFlags(GraphExecHandle* executable, GraphHandle graph, unsigned long long flags) {
  return DriverCall(__func__, [&] {
    Expect(flags == 0, "no flags");
    const GraphObject& source = Use(graph);
    *executable = new GraphExecObject();
    (*executable)->nodes = source.nodes;
  });
}

int cuGraphLaunch(GraphExecHandle executable, StreamHandle stream) {
  return DriverCall(__func__, [&] {
    ExpectNoCapture();
    for (const Work& node : Use(executable).nodes) Use(stream).Add(node);
  });
}

int cuGraphDestroy(GraphHandle graph) {
  return DriverCall(__func__, [&] { Destroy(graph); });
}

int cuGraphExecDestroy(GraphExecHandle executable) {
  return DriverCall(__func__, [&] { Destroy(executable); });
}

int cuEventCreate(EventHandle* event, unsigned flags) {
  return DriverCall(__func__, [&] {
    CurrentContext();
    Expect((flags & ~(kEventBlockingSync | kEventDisableTiming)) == 0, "known flags");
    *event = new EventObject();
  });
}

int cuEventDestroy_v2(EventHandle event) {
  return DriverCall(__func__, [&] { Destroy(event); });
}

int cuEventRecord(EventHandle event, StreamHandle stream) {
  return DriverCall(__func__, [&] {
    ExpectNoCapture();
    Use(event).timeline = Use(stream).timeline;
    event->position = stream->timeline->end();
    event->was_queried = false;
  });
}

// Work is never ready when it is first asked about, and always the next time.
int cuEventQuery(EventHandle event) {
  return DriverCall(__func__, [&] {
    ExpectNoCapture();
    const bool is_waiting = Use(event).timeline->done < event->position;
    if (is_waiting && !std::exchange(event->was_queried, true)) throw Refusal{kErrorNotReady, "CUDA_ERROR_NOT_READY"};
    Reach(*event);
  });
}

int cuEventSynchronize(EventHandle event) {
  return DriverCall(__func__, [&] {
    ExpectNoCapture();
    Reach(Use(event));
  });
}

}  // namespace haft::cuda
