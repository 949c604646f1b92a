#include "machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <utility>

namespace haft::cuda {
namespace {

constexpr int kBadArgument = -1;

std::mutex mutex;
std::set<const Object*> live_objects;
thread_local std::string last_reason;

void Log(const char* name) {
  const char* path = std::getenv("TEST_DRIVER_LOG");
  if (FILE* file = path != nullptr ? std::fopen(path, "a") : nullptr) {
    std::fprintf(file, "%s\n", name);
    std::fclose(file);
  }
}

Stamp* RequireStamps(const ContextObject* context, const void* pointer, size_t bytes) {
  Stamp* stamps = FindStamps(context, reinterpret_cast<Address>(pointer), bytes);
  if (stamps == nullptr) throw Refusal{kErrorIllegalAddress, "a copy or a library went out of bounds"};
  return stamps;
}

}  // namespace

thread_local ContextObject* current_context = nullptr;
thread_local StreamObject* capturing_stream = nullptr;
std::map<Address, Allocation> allocations;

void Expect(bool holds, const char* expectation) {
  if (!holds) throw Refusal{kBadArgument, std::string("expected ") + expectation};
}

int Call(const char* name, int bad_argument, const std::function<void()>& body) {
  const std::lock_guard lock(mutex);
  Log(name);
  try {
    const char* failing = std::getenv("TEST_DRIVER_FAIL");
    Expect(failing == nullptr || std::strcmp(failing, name) != 0, "no TEST_DRIVER_FAIL");
    body();
    return 0;
  } catch (const Refusal& refusal) {
    last_reason = refusal.reason;
    return refusal.status == kBadArgument ? bad_argument : refusal.status;
  }
}

const char* LastReason() {
  return last_reason.c_str();
}

int64_t Setting(const char* name, int64_t otherwise) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::strtoll(text, nullptr, 10) : otherwise;
}

ContextObject& CurrentContext() {
  Expect(current_context != nullptr && current_context->references > 0, "a current context on this thread");
  if (const auto& fault = current_context->fault) throw Refusal(*fault);
  return *current_context;
}

Object::Object() {
  live_objects.insert(this);
}

Object::~Object() {
  live_objects.erase(this);
}

void ExpectLive(const Object* object) {
  Expect(live_objects.count(object) == 1, "a handle that has not been destroyed");
  Expect(object->context == current_context, "the context of a handle to be current");
}

size_t CountObjects(const ContextObject* context) {
  return std::count_if(live_objects.begin(), live_objects.end(),
                       [context](const Object* object) { return object->context == context; });
}

void Timeline::RunUntil(uint64_t count, ContextObject& context) {
  while (done < count) {
    const Work work = std::move(waiting.front());
    waiting.pop_front();
    done++;
    try {
      if (!context.fault) work();
    } catch (const Refusal& refusal) {
      context.fault = Refusal{kErrorIllegalAddress, refusal.reason};
    }
  }
  if (context.fault) throw Refusal(*context.fault);
}

void StreamObject::Add(Work work) {
  CurrentContext();
  if (capturing_stream == this) {
    captured.push_back(std::move(work));
  } else {
    timeline->waiting.push_back(std::move(work));
  }
}

void ExpectNoCapture() {
  if (capturing_stream != nullptr) capturing_stream->is_capture_broken = true;
  Expect(capturing_stream == nullptr, "no such call while a stream is captured");
}

Stamp* FindStamps(const ContextObject* context, Address address, size_t bytes) {
  auto found = allocations.upper_bound(address);
  if (found == allocations.begin()) return nullptr;
  auto& [start, allocation] = *--found;
  const bool is_inside = allocation.context == context && address - start + bytes <= allocation.stamps.size();
  return is_inside ? allocation.stamps.data() + (address - start) : nullptr;
}

const void* ToRead(const ContextObject* context, const void* pointer, size_t bytes) {
  const Stamp* stamps = RequireStamps(context, pointer, bytes);
  Expect(std::count(stamps, stamps + bytes, kUnwritten) == 0, "a copy or a library to read only what was written");
  return pointer;
}

void* ToWrite(const ContextObject* context, void* pointer, size_t bytes) {
  std::fill_n(RequireStamps(context, pointer, bytes), bytes, kWrittenEarlier);
  return pointer;
}

}  // namespace haft::cuda
