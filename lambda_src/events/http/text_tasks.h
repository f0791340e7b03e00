#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/context.h"
#include "events/http/peer_fields.h"
#include "handler/handler.h"
#include "inputs/request_options.h"

// The text tasks as the peers' adapters call them: each makes our own requests, and reads our own
// replies.
namespace torchcdk::peer {

enum class Task : std::uint8_t { other, embedder, classifier, reranker, entities, answerer };

Task task_of(const Spec& spec);
/// Throws `wrong_task`, which names the route that the function does have.
void require_task(const Spec& spec, Task task);

/// Throws if the request uses `field` and the handler has the three steps in place of a text task.
/// Those would pass over it, and give another answer than was asked for.
void require_option(const Handler& handler, std::string_view field, bool is_used);

/// One request to a peer's route.
struct Call {
  Handler& handler;
  Json body;
  Context& context;
  std::size_t max_bytes;

  [[nodiscard]] RequestOptions options() const { return {body, {}}; }
};

/// Refuses any option but the route's `own` and those for prompts and long texts. Gives the
/// latter as members for the `parameters` of our own requests, each with a comma after it.
std::string passed_on(const Call& call, std::initializer_list<std::string_view> own);

/// One of our own requests, from members that each have a comma after them.
std::string own_request(std::string_view fields, std::string_view parameters);

/// The reply to one of our own JSON requests.
Reply ask(const Call& call, const std::string& request);

/// Answers `count` requests as one batch, in order. The first that fails is thrown.
void ask_each(const Call& call, std::size_t count,
              const std::function<std::string(std::size_t)>& request,
              const std::function<void(std::size_t, const Reply&)>& sink);

/// Embeds each text as the call's options ask.
void embed_each(const Call& call, const Texts& texts,
                const std::function<void(std::size_t, std::span<const float>)>& sink);

struct Rank {
  std::size_t index;
  float score;
};

std::string rank_request(std::string_view query, const Texts& texts, bool raw_scores,
                         std::string_view parameters);
/// Best first. `count` is the number of texts that were sent.
std::vector<Rank> ranks_of(const Reply& reply, std::size_t count);

/// The `parameters` for a classifier. With no `top_k`, every class is asked for.
std::string class_parameters(const Handler& handler, std::optional<std::size_t> top_k,
                             bool raw_scores);
std::string classify_request(std::string_view text, std::optional<std::string_view> pair,
                             std::string_view parameters);
const Classes& classes_of(const Spec& spec, const Reply& reply);

/// Throws `model_error` if a hand-edited handler left the field out, or changed its kind.
template <class Value>
const Value& value_of(const Reply& reply, std::string_view name) {
  for (const auto& field : reply) {
    const auto* value = std::get_if<Value>(&field.value);
    if (value != nullptr && field.name == name) return *value;
  }
  throw Error(ErrorKind::model_error,
              "The handler's reply lacks the \"" + std::string(name) + "\" that this route needs.");
}

/// Appends `[1,2,3]`.
void append_floats(std::string& out, std::span<const float> values);

}  // namespace torchcdk::peer
