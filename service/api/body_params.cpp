#include "service/api/body_params.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "config/document.h"
#include "core/text.h"
#include "core/url.h"

namespace tidepool::service {
namespace {

net::Error bad_body(std::string why) { return {net::ErrorCode::bad_request, std::move(why)}; }

net::Error not_flat() {
  return bad_body("a param in JSON is a string, a number, true or false, or a list of them");
}

// A body that was saved as a file may have a byte-order mark and a last line end.
std::string_view without_padding(std::string_view body) {
  constexpr std::string_view kBlanks = " \t\r\n";
  body = core::without_byte_order_mark(body);
  body.remove_prefix(std::min(body.find_first_not_of(kBlanks), body.size()));
  while (body.ends_with('\n') || body.ends_with('\r')) body.remove_suffix(1);
  return body;
}

// A null is a param that was not given.
bool add_json_value(std::string& query, const std::string& name, const nlohmann::json& value) {
  if (value.is_structured()) return false;
  if (value.is_string()) {
    core::add_query_field(query, name, value.get_ref<const std::string&>());
  } else if (value.is_number_float()) {
    core::add_query_field(query, name, config::number_text(value.get<double>()));
  } else if (!value.is_null()) {
    core::add_query_field(query, name, value.dump());
  }
  return true;
}

std::optional<net::Error> add_json_params(std::string& query, std::string_view body) {
  // A list repeats its name, so a small body could make a query of any size.
  const std::size_t most_bytes = query.size() + 3 * body.size() + (1 << 20);
  const auto json = nlohmann::json::parse(body, nullptr, false);
  if (!json.is_object())
    return bad_body("the body must be one valid JSON object of params, in UTF-8");
  for (const auto& [name, value] : json.items()) {
    if (value.is_object()) return not_flat();

    // Iterating over a plain value gives that value.
    for (const nlohmann::json& one : value) {
      if (!add_json_value(query, name, one)) return not_flat();
      if (query.size() > most_bytes) return bad_body("a list has too many values");
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<net::Error> add_params_of_body(std::string& query, std::string_view body,
                                             bool is_json) {
  body = without_padding(body);
  if (body.empty()) return std::nullopt;
  if (is_json || body.starts_with('{')) return add_json_params(query, body);
  query.append(query.empty() ? "" : "&").append(body);
  return std::nullopt;
}

bool looks_like_params(std::string_view body, const config::Params& params) {
  constexpr std::size_t kLongest = 4096;
  std::string query;
  if (params.empty() || body.size() > kLongest || add_params_of_body(query, body, false))
    return false;
  bool names_one = false;
  for (std::string_view rest = query; const auto field = core::take_query_field(rest);) {
    if (!field->has_value || !params.contains(core::to_lower(field->name))) return false;
    names_one = true;
  }
  return names_one;
}

}  // namespace tidepool::service
