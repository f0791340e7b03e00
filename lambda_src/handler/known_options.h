#pragma once

#include <span>
#include <string_view>

#include "handler/spec.h"

// An option that was passed over would give an answer other than the one that was asked for.
namespace torchcdk {

using OptionNames = std::span<const std::string_view>;

/// Whether a field of this name at a request's top level is an option, of this function or of
/// some server's client. Any other is taken for a part of the caller's record, such as its id.
bool is_option(const Spec& spec, std::string_view name);

/// Throws `invalid_input` for a key in `parameters`, or an option at the top level, not in `known`.
void refuse_other_options(const Spec& spec, Json request, OptionNames known);

/// Throws `invalid_input` if the request's `model` names another of the function's models.
void refuse_other_model(const Spec& spec, Json request);

/// Both, for one of our own requests or batches, by the spec's `parameters`. `idle` names the
/// keys that a protocol puts there, and that change no answer.
void check_options(const Spec& spec, const Request& request, OptionNames idle = {});

}  // namespace torchcdk
