#include "core/log.h"

#include <bits/chrono.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <ctime>
#include <string>

#include "core/environment.h"
#include "core/json_text.h"

namespace torchcdk {
namespace {

bool logs_json() { return variable("AWS_LAMBDA_LOG_FORMAT") == "JSON"; }

void write_entry(std::string entry) {
  // CloudWatch starts a new entry at each line break, so one inside a message could forge an entry.
  std::ranges::replace_if(entry, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  entry += '\n';
  std::fwrite(entry.data(), 1, entry.size(), stdout);
  std::fflush(stdout);
}

std::string level_name(LogLevel level) {
  if (level == LogLevel::always) {
    const auto least = variable("AWS_LAMBDA_LOG_LEVEL").value_or("");
    if (least == "WARN" || least == "ERROR" || least == "FATAL") return least;
  }
  return level == LogLevel::error ? "ERROR" : level == LogLevel::warn ? "WARN" : "INFO";
}

/// RFC 3339, to the millisecond.
std::string timestamp() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const auto milliseconds = duration_cast<std::chrono::milliseconds>(now).count();
  const std::time_t seconds = milliseconds / 1000;
  std::tm parts{};
  std::array<char, 32> text{};
  std::strftime(text.data(), text.size(), "%FT%T.", gmtime_r(&seconds, &parts));
  return text.data() + std::to_string(1000 + milliseconds % 1000).substr(1) + "Z";
}

}  // namespace

void log_line(std::string_view line, LogLevel level) {
  if (!logs_json()) return write_entry(std::string(line));
  log_object(R"({"message":)" + json_string(line) + "}", level);
}

void log_object(std::string_view object, LogLevel level, std::string_view request_id) {
  if (!logs_json()) {
    return write_entry(std::string(request_id) + (request_id.empty() ? "" : " ") +
                       std::string(object));
  }
  std::string entry = R"({"timestamp":")" + timestamp() + "\",";
  if (!object.starts_with(R"({"level":)")) entry += R"("level":")" + level_name(level) + "\",";
  if (!request_id.empty()) entry += R"("requestId":)" + json_string(request_id) + ",";
  write_entry(entry.append(object.substr(1)));
}

}  // namespace torchcdk
