#pragma once

#include <concepts>
#include <cstddef>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "core/context.h"
#include "handler/handler.h"

namespace torchcdk {

/// Answers one request, adding its stage times to `context`. Throws only Error.
Reply predict(Handler& handler, const Request& request, Context& context);

/// A request, with the JSON or the fields that it views if nothing else keeps that alive.
struct HeldRequest {
  HeldRequest(std::convertible_to<Request> auto viewed) : request(std::move(viewed)) {}
  /// `is_item` allows the bare value of the one input, as a batch does.
  explicit HeldRequest(JsonDocument parsed, bool is_item = true)
      : request(is_item ? Request(Instance{parsed.root()}) : Request(parsed.root())),
        document(std::move(parsed)) {}
  HeldRequest(std::vector<TypedField> own, std::span<const TypedField> parameters)
      : request(TypedRequest{own, parameters}), fields(std::move(own)) {}

  Request request;
  std::optional<JsonDocument> document;
  std::vector<TypedField> fields;
  const TableRow* row = nullptr;  ///< what a table's request was read from
};

/// Gives request `index`. It is called in order, at most once for each, and may throw Error.
using RequestSource = std::function<HeldRequest(std::size_t index)>;
using OutcomeSink = std::function<void(std::size_t index, Outcome outcome)>;

/// Answers `count` requests and hands each outcome to `sink`, in order; a bad one fails alone.
/// Rows share a forward pass where the manifest allows it. An item that does not fit the memory
/// alone ends as `too_large`, and those that the deadline leaves no time for as `timeout`.
void predict_batch(Handler& handler, std::size_t count, const RequestSource& source,
                   const OutcomeSink& sink, Context& context,
                   const std::optional<Stretches>& stretches = std::nullopt);

}  // namespace torchcdk
