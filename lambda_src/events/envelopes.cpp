#include "events/envelopes.h"

#include <array>
#include <utility>

#include "core/error.h"

namespace torchcdk {
namespace {

constexpr auto unsupported_sources = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"aws:kinesis", "Kinesis"},
    {"aws:dynamodb", "DynamoDB"},
    {"aws:kafka", "Kafka"},
    {"SelfManagedKafka", "Kafka"},
    {"aws:mq", "Amazon MQ"},
    {"aws:rmq", "Amazon MQ"},
    {"aws:docdb", "DocumentDB"},
    {"aws:ses", "SES"},
});

[[noreturn]] void refuse_source(std::string_view service, std::string_view mark) {
  throw invalid_input("This is an event of " + std::string(service) + " (" + std::string(mark) +
                      "), which is not a supported source. Send requests directly, over HTTP, or "
                      "through SQS, S3, SNS or EventBridge.");
}

std::optional<std::string> detail_of(Json event) {
  const auto detail = member(event, "detail");
  if (!detail || !member(event, "detail-type") || !member(event, "source")) return std::nullopt;
  return simdjson::minify(*detail);
}

/// A topic that is an EventBridge rule's target gets the whole event as its message.
std::string request_in(std::string_view message) try {
  const bool may_be_event = message.find("\"detail-type\"") != std::string_view::npos;
  auto detail = may_be_event ? detail_of(JsonDocument(message).root()) : std::nullopt;
  return detail ? std::move(*detail) : std::string(message);
} catch (const Error&) {
  return std::string(message);
}

}  // namespace

std::optional<Json> first_of_records(Json event) {
  Json first;
  if (event["Records"].at(0).get(first) != simdjson::SUCCESS) return std::nullopt;
  return first;
}

std::optional<std::string> enclosed_request(Json event) {
  if (auto detail = detail_of(event)) return detail;
  // Lambda gets one notification at a time.
  if (const auto record = first_of_records(event)) {
    if (string_member(*record, "EventSource") == "aws:sns") {
      event = member(*record, "Sns").value_or(event);
      return request_in(string_member(event, "Message").value_or(""));
    }
  }
  const auto message = string_member(event, "Message");
  if (message && string_member(event, "Type") == "Notification" && member(event, "TopicArn")) {
    return request_in(*message);
  }
  return std::nullopt;
}

std::optional<std::string> enclosed_request(std::string_view body) {
  const auto has = [&](std::string_view key) { return body.find(key) != std::string_view::npos; };
  if (!has("\"TopicArn\"") && !has("\"detail-type\"")) return std::nullopt;
  try {
    return enclosed_request(JsonDocument(body).root());
  } catch (const Error&) {
    return std::nullopt;  // and it fails alone, once it is read as a request
  }
}

void refuse_unsupported_source(Json event) {
  const auto source = string_member(first_of_records(event).value_or(event), "eventSource");
  for (const auto& [mark, service] : unsupported_sources) {
    if (source == mark) refuse_source(service, mark);
  }
  if (member(event, "deliveryStreamArn") && member(event, "records")) {
    refuse_source("Firehose", "deliveryStreamArn");
  }
  if (const auto logs = member(event, "awslogs"); logs && member(*logs, "data")) {
    refuse_source("CloudWatch Logs", "awslogs");
  }
}

}  // namespace torchcdk
