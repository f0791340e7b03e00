#pragma once

#include <cstdint>
#include <string_view>

// The function's log. In Lambda's JSON format each line gets a level and a timestamp, since a line
// without them counts as INFO and may be filtered out.
namespace torchcdk {

/// `always` takes the least level that the function's filter lets through.
enum class LogLevel : std::uint8_t { info, warn, error, always };

/// Writes one line of text.
void log_line(std::string_view line, LogLevel level = LogLevel::info);

/// Writes a JSON object that has at least one member, and may open with its own "level".
void log_object(std::string_view object, LogLevel level, std::string_view request_id = {});

}  // namespace torchcdk
