// The state that the four libraries share, and the frame of each of their calls.

#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/driver.h"

#define TEST_DRIVER_DECLARE(name, symbol, ...) extern "C" int symbol(__VA_ARGS__);

namespace haft::cuda {

constexpr int kErrorInvalidValue = 1;
constexpr int kErrorNoDevice = 100;
constexpr int kErrorIllegalAddress = 700;

// Ends a call, or the work on a stream, with a status.
struct Refusal {
  int status;
  std::string reason;
};

// The status is that for a bad argument, in whichever library was called.
void Expect(bool holds, const char* expectation);

// Runs one call under the lock. `bad_argument` is the library's status for a broken expectation.
int Call(const char* name, int bad_argument, const std::function<void()>& body);

// Why the last call on this thread failed.
const char* LastReason();

int64_t Setting(const char* name, int64_t otherwise);

struct ContextObject {
  int architecture = 0;
  int references = 0;
  size_t allocated_bytes = 0;
  // As on a GPU, a fault in a kernel fails all that follows.
  std::optional<Refusal> fault;
};

extern thread_local ContextObject* current_context;

// Requires a current context that has had no fault.
ContextObject& CurrentContext();

// Whatever a handle points to.
struct Object {
  Object();
  ~Object();
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  ContextObject* const context = current_context;
};

void ExpectLive(const Object* object);
size_t CountObjects(const ContextObject* context);

template <class T>
T& Use(T* handle) {
  ExpectLive(handle);
  return *handle;
}

template <class T>
void Destroy(T* handle) {
  ExpectLive(handle);
  delete handle;
}

using Work = std::function<void()>;

// The work of a stream. Events share it, as they may outlive the stream.
struct Timeline {
  // Runs what is waiting, until this much has run in all.
  void RunUntil(uint64_t count, ContextObject& context);
  uint64_t end() const { return done + waiting.size(); }

  std::deque<Work> waiting;
  uint64_t done = 0;
};

struct StreamObject : Object {
  void Add(Work work);

  std::shared_ptr<Timeline> timeline = std::make_shared<Timeline>();
  std::vector<Work> captured;
  bool is_capture_broken = false;
};

extern thread_local StreamObject* capturing_stream;

// For a call that is illegal while its thread captures. It also breaks the capture.
void ExpectNoCapture();

// Says who last wrote a byte: nobody, something before this launch, or one of its threads.
using Stamp = uint32_t;
constexpr Stamp kUnwritten = 0;
constexpr Stamp kWrittenEarlier = 1;

struct Allocation {
  ContextObject* context;
  std::vector<Stamp> stamps;
};

extern std::map<Address, Allocation> allocations;

// Null unless the bytes lie in one live allocation of the context.
Stamp* FindStamps(const ContextObject* context, Address address, size_t bytes);

// These check the bytes for a copy or a library, when its work runs.
const void* ToRead(const ContextObject* context, const void* pointer, size_t bytes);
void* ToWrite(const ContextObject* context, void* pointer, size_t bytes);

}  // namespace haft::cuda
