#pragma once

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <utility>

#include "tidepool/app_settings.h"

namespace tidepool {

// One request. The views are valid until the handler returns.
struct Request {
  std::string_view argument;  // Everything after the verb and one space, byte for byte.
  std::string_view peer;      // The client, as "address:port".
  std::stop_token stop;       // Set by max_run_ms, a client's reset, or a stop past its deadline.
  const AppSettings& app;     // The config's "app" section when the request arrived.
  bool sent_as_data = false;  // It came in a DATA frame, not as a line.
  std::string_view params{};  // Of a job: what follows the "?" after its name, still escaped.
  std::string_view caller{};  // The name of the key that the client used, if it used one.
};

struct Reply {
  enum class Status { ok, data, bad_request, failed, interrupted };

  Status status = Status::ok;
  std::string text;
  std::string run{};  // Of a job: the id of the run.

  // "OK <text>", or a DATA frame if the text holds a line feed.
  static Reply ok(std::string text = {}) { return {Status::ok, std::move(text)}; }
  // Always a DATA frame.
  static Reply data(std::string bytes) { return {Status::data, std::move(bytes)}; }

  // "ERR <code> <message>": the client's fault, the work's fault, or cut short by a limit.
  static Reply bad_request(std::string why) { return {Status::bad_request, std::move(why)}; }
  static Reply failed(std::string why) { return {Status::failed, std::move(why)}; }
  static Reply interrupted(std::string why) { return {Status::interrupted, std::move(why)}; }
};

// Runs on many workers at once, and may block. An exception becomes "ERR failed".
using Handler = std::function<Reply(const Request&)>;

}  // namespace tidepool
