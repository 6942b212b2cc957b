// The first two bytes of an input set the split into reads, and the rest is what a client sends to
// an api listener.

#include <algorithm>
#include <random>

#include "core/url.h"
#include "net/http/authorization.h"
#include "net/http/site.h"
#include "service/api/body_params.h"
#include "service/jobs/invocation.h"
#include "service/runs/model/run_status.h"
#include "tests/fuzz/fuzz.h"
#include "tests/net/http_reading.h"

namespace tidepool::fuzz {
namespace {

using Type = config::Param::Type;

void check_params(std::string_view query) {
  static const config::JobSettings job{
      .command = {"program", "{text}", "{name}", "{top}"},
      .params = {{"text", {.default_value = "text", .required = false}},
                 {"name", {.type = Type::name, .default_value = "name", .required = false}},
                 {"top", {.type = Type::integer, .min = 1, .max = 9, .default_value = "1"}},
                 {"n", {.type = Type::number, .required = false, .list = true}},
                 {"day", {.type = Type::date, .required = false}},
                 {"flag", {.type = Type::flag, .required = false}}}};
  try {
    const auto arguments =
        service::CommandTemplate(job).fill(service::RunArguments{query}).arguments;
    require(arguments.size() == 3, "a value stays one argument");
    for (const std::string& argument : arguments) {
      require(!argument.starts_with('-'), "a value is no option");
      require(argument.find('\0') == std::string::npos, "an argument holds no NUL");
    }
    require(arguments[1].find_first_of("/\\:") == std::string::npos, "a name is no path");
  } catch (const service::BadParams& error) {
    const auto is_plain = [](char c) { return c >= ' ' && c <= '~'; };
    require(std::ranges::all_of(std::string_view(error.what()), is_plain), "a refusal is one line");
  }
}

void check_request(const net::HttpRequest& request, const std::string& body) {
  for (const auto& [name, value] : request.headers) {
    require(value.find_first_of("\r\n") == std::string::npos, "a header holds no line end");
  }
  if (request.header("Origin") == "null") require(net::is_cross_site(request), "null is foreign");
  const std::size_t header_size = request.header("Authorization").value_or("").size();
  require(net::secret_in(request).value_or("").size() <= header_size, "a secret is in its header");
  require(!request.lists("Prefer", ","), "an item of a list holds no comma");
  net::names_loopback(request.header("Host").value_or(""));
  require(core::percent_decoded(core::percent_encoded(body)) == body, "escaping loses nothing");

  check_params(request.query);
  service::RunFilter filter;
  require(filter.read_query(request.query) || filter.limit <= service::RunFilter::kMostRuns,
          "a list of runs has a bound");
}

// Which fault is seen first can depend on the split.
std::vector<std::string> without_fault(std::vector<std::string> found) {
  std::erase_if(found,
                [](const std::string& one) { return one == "invalid" || one == "too large"; });
  return found;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::string_view stream = as_text(data, size).substr(2);
  const auto whole = net::read_http(
      stream, [&] { return size; }, check_request);
  std::minstd_rand random(data[0]);
  const auto split = net::read_http(
      stream, [&] { return 1 + random() % (1U + data[1]); },
      [](const net::HttpRequest& request, const std::string& body) {
        require(body.size() == request.body_size.value_or(body.size()),
                "a body has its stated size");
      });
  require(without_fault(split) == without_fault(whole), "requests do not depend on the split");
  check_params(stream);
  std::string query;
  if (!service::add_params_of_body(query, stream, false)) check_params(query);
  return 0;
}

}  // namespace tidepool::fuzz
