// Other forms of a weight, such as its packed one, kept for as long as its bytes stay as they are.
//
// The forms belong to the weight's storage, so every executable, shape and thread shares them. A form is kept from the
// second time that it is asked for: a model's first answer then needs no more memory than the model, and weights that
// change between all their uses cost none.

#pragma once

#include <array>
#include <cstdint>

#include "base/function_ref.h"
#include "runtime/storage.h"

namespace haft {

// Everything but the weight's bytes that decides a form's bytes.
using FormKey = std::array<int64_t, 6>;

struct KeptForm {
  // Empty if the form is not kept.
  Storage storage;
  // Whether the weight holds no infinity or NaN.
  bool is_finite = true;
};

// Calls `fill` if the form is to be kept from now on. All kept forms together take at most a quarter of the memory that
// the process may have. Beyond that, or if memory runs out, it just keeps no more.
KeptForm FindKeptForm(const Storage& weight, const FormKey& key, int64_t bytes, FunctionRef<KeptForm&> fill);

// For a block that is about to be freed or written to.
void DropKeptForms(Storage::Block& block);

// What all kept forms of the process take.
int64_t KeptFormBytes();

}  // namespace haft
