#include "runtime/sequence.h"

#include <utility>

namespace haft::cuda {
namespace {

// Fewer commands are launched about as fast one by one.
constexpr size_t kMinCommandsInGraph = 4;
constexpr size_t kMaxAddressSets = 32;

}  // namespace

Sequence::Sequence(const Driver& driver, const Memory& memory, StreamHandle stream, std::vector<size_t> base_lengths,
                   std::vector<Command> commands)
    : driver_(driver),
      memory_(memory),
      stream_(stream),
      base_lengths_(std::move(base_lengths)),
      commands_(std::move(commands)),
      is_capturable_(commands_.size() >= kMinCommandsInGraph) {
  for (const Command& command : commands_) {
    for (const auto& [base, offset, bytes] : command.pointers) {
      Require(base < base_lengths_.size() && offset + bytes <= base_lengths_[base], "a pointer to lie in its base");
    }
  }
}

void Sequence::Run(const std::vector<Address>& bases) {
  Require(bases.size() == base_lengths_.size(), "an address for each base");
  if (epoch_ != memory_.epoch()) graphs_.clear();
  epoch_ = memory_.epoch();

  const auto known = graphs_.find(bases);
  if (known == graphs_.end()) {
    for (size_t base = 0; base < bases.size(); base++) memory_.RequireInside(bases[base], base_lengths_[base]);
    Issue(bases);
    if (graphs_.size() == kMaxAddressSets) graphs_.clear();
    if (is_capturable_) graphs_.emplace(bases, nullptr);
    return;
  }
  auto& graph = known->second;
  if (!graph && is_capturable_) {
    graph = Capture(bases);
    is_capturable_ = graph != nullptr;
  }
  if (graph) {
    driver_.cuGraphLaunch(graph.get(), stream_);
  } else {
    Issue(bases);
  }
}

void Sequence::Issue(const std::vector<Address>& bases) {
  for (const Command& command : commands_) {
    addresses_.clear();
    for (const Pointer& pointer : command.pointers) addresses_.push_back(bases[pointer.base] + pointer.offset);
    command.issue(addresses_.data());
  }
}

// Gives null if a library cannot be captured, or there is no room for the graph. Nothing has run then, and a failure
// that has another cause comes again when the commands are issued.
Owned<GraphExecHandle> Sequence::Capture(const std::vector<Address>& bases) {
  driver_.cuStreamBeginCapture(stream_, kCaptureThreadLocal);
  bool is_complete = true;
  try {
    Issue(bases);
  } catch (const std::exception&) {
    is_complete = false;
  }
  GraphHandle graph = nullptr;
  if (driver_.cuStreamEndCapture.Try(stream_, &graph) != 0) return nullptr;
  const Owned<GraphHandle> owner(graph, [this](GraphHandle made) { driver_.cuGraphDestroy.OrWarn(made); });
  GraphExecHandle executable = nullptr;
  if (!is_complete || driver_.cuGraphInstantiate.Try(&executable, graph, 0) != 0) return nullptr;
  return {executable, [this](GraphExecHandle made) { driver_.cuGraphExecDestroy.OrWarn(made); }};
}

}  // namespace haft::cuda
