#include "runtime/client.h"

#include <cstdlib>
#include <utility>

#include "core/ascii.h"
#include "core/environment.h"
#include "core/json_text.h"
#include "core/log.h"

namespace torchcdk {
namespace {

constexpr const char* root = "/2018-06-01/runtime/";

std::string api_address() {
  const auto address = variable("AWS_LAMBDA_RUNTIME_API");
  if (!address) {
    throw std::runtime_error(
        "AWS_LAMBDA_RUNTIME_API is not set. This program runs on Lambda, or under `torchcdk "
        "invoke` or `torchcdk serve`.");
  }
  return *address;
}

/// Whether the API took the call. The Runtime API's rule is to exit after a 500.
bool accepted(const ApiResponse& response, const std::string& path) {
  if (response.status / 100 == 2) return true;
  const std::string message = "The Runtime API answered " + std::to_string(response.status) +
                              " to " + path + ": " + response.body.substr(0, 500);
  if (response.status == 500) throw std::runtime_error(message);
  log_line(message, LogLevel::error);
  return false;
}

std::chrono::system_clock::time_point deadline_of(const std::string& header) {
  using Clock = std::chrono::system_clock;
  constexpr auto latest = duration_cast<std::chrono::milliseconds>(Clock::duration::max()).count();
  const auto milliseconds = parse_number<std::int64_t>(header).value_or(0);
  if (milliseconds <= 0 || milliseconds > latest) return Clock::time_point::max();
  return Clock::time_point(std::chrono::milliseconds(milliseconds));
}

std::string headers_for(const Invocation& invocation) {
  if (invocation.invocation_id.empty()) return "";
  return "Lambda-Runtime-Invocation-Id: " + invocation.invocation_id + "\r\n";
}

/// Lambda takes only Runtime.Reason or Function.Reason here, and records any other as Unknown.
std::string header_for(const Error& error) {
  const std::string category = error.type().starts_with("Runtime.") ? "" : "Function.";
  const std::string reason(error.kind() == ErrorKind::long_reply ? "LongReply" : error.type());
  return "Lambda-Runtime-Function-Error-Type: " + category + reason + "\r\n";
}

std::string body_for(const Error& error) {
  return R"({"errorMessage":)" + json_string(error.what()) + R"(,"errorType":)" +
         json_string(error.type()) + R"(,"stackTrace":[]})";
}

}  // namespace

RuntimeClient::RuntimeClient() : connection_(api_address()) {}

Invocation RuntimeClient::next() {
  constexpr int most_refusals = 10;
  for (int refusals = 0; refusals < most_refusals; ++refusals) {
    ApiResponse response = connection_.exchange("GET", std::string(root) + "invocation/next");
    if (!accepted(response, "invocation/next")) continue;
    const std::string request_id = response.header("lambda-runtime-aws-request-id");
    if (request_id.empty()) continue;
    return {.context = {.request_id = request_id,
                        .deadline = deadline_of(response.header("lambda-runtime-deadline-ms"))},
            .payload = std::move(response.body),
            .trace_id = response.header("lambda-runtime-trace-id"),
            .invocation_id = response.header("lambda-runtime-invocation-id")};
  }
  throw std::runtime_error("The Runtime API gives no invocation.");
}

void RuntimeClient::post(const std::string& path, const std::string& headers,
                         std::string_view body) {
  accepted(connection_.exchange("POST", root + path, "Content-Type: application/json\r\n" + headers,
                                body),
           path);
}

void RuntimeClient::post_reply(const Invocation& invocation, std::string_view reply) {
  post("invocation/" + invocation.context.request_id + "/response", headers_for(invocation), reply);
}

void RuntimeClient::post_error(const Invocation& invocation, const Error& error) {
  post("invocation/" + invocation.context.request_id + "/error",
       headers_for(invocation) + header_for(error), body_for(error));
}

void RuntimeClient::post_init_error(const Error& error) {
  post("init/error", header_for(error), body_for(error));
}

int report_failed_start() {
  const Error error = init_error(current_error().what());
  log_line(std::string("The function cannot start. ") + error.what(), LogLevel::error);
  try {
    RuntimeClient().post_init_error(error);
  } catch (const std::exception& lost) {
    log_line(lost.what(), LogLevel::error);
  }
  return EXIT_FAILURE;
}

}  // namespace torchcdk
