#include "service/api/api.h"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>

#include "net/http/exchange.h"
#include "service/api/job_descriptions.h"
#include "service/api/job_routes.h"
#include "service/api/run_routes.h"
#include "service/api/run_verbs.h"
#include "service/web/web_files.h"

namespace tidepool::service {
namespace {

using net::Exchange;

// A program that asks for "/" gets what it would for any other unknown path.
void serve_console(Exchange& exchange) {
  const net::HttpRequest& request = exchange.request();
  const auto file = web_file(request.path);
  if (file && (request.path != "/" || request.lists("Accept", "text/html"))) {
    return exchange.respond({200, std::string(file->content_type), std::string(file->content),
                             "Referrer-Policy: same-origin\r\n", kConsolePolicy});
  }
  if (exchange.sign_in()) exchange.refuse_path();
}

void describe_caller(Exchange& exchange) {
  using Json = nlohmann::ordered_json;
  using Kind = net::Principal::Kind;
  const net::Principal caller = exchange.router().caller();
  const bool is_key = caller.kind == Kind::key;
  const char* const keyless = caller.kind == Kind::token ? "token" : "anonymous";
  const Json json{{"kind", is_key ? "key" : keyless},
                  {"name", is_key ? Json(caller.name) : Json()},
                  {"sees_all_runs", caller.is_unrestricted() || !caller.watched_jobs.empty()}};
  exchange.respond(net::json_response(200, json.dump()));
}

OfferedJobs offered_to(const Exchange& exchange, const ApiContext& context) {
  const net::Router router = exchange.router();
  OfferedJobs offered;
  for (const auto& job : context.jobs) {
    if (router.may_run(job.first)) offered.push_back(&job);
  }
  return offered;
}

void list_jobs(const SharedContext& context, Exchange& exchange) {
  exchange.respond(net::json_response(
      200, job_list(offered_to(exchange, *context), context->runs, exchange.usual_limit().bytes)));
}

void describe_api(const SharedContext& context, Exchange& exchange) {
  exchange.respond(net::json_response(200, openapi(offered_to(exchange, *context))));
}

void call_verb(Exchange& exchange) {
  const std::string& verb = exchange.path_part(0);
  const net::Router router = exchange.router();
  if (!router.is_pool_verb(verb)) {
    return exchange.refuse(
        {net::ErrorCode::unknown_command, "no verb of that name runs on a pool"});
  }
  if (!exchange.require_method("POST") || !exchange.passes(router.check(verb))) return;

  // The settings may change while the body arrives, so it is routed only then.
  const auto run = [verb](Exchange& complete, const std::string& body) {
    auto routing = complete.router().route(verb, body);
    if (const auto* refusal = std::get_if<net::Error>(&routing)) return complete.refuse(*refusal);
    std::get<net::Routed>(routing).sent_as_data = true;
    complete.run(std::get<net::Routed>(routing));
  };
  exchange.read_body(exchange.usual_limit(), std::make_unique<net::WholeBody>(run));
}

std::vector<net::HttpRoute> http_routes(const SharedContext& context) {
  using enum net::HttpRoute::OpenTo;
  constexpr std::string_view kRead = "GET, HEAD";
  const auto with_context = [&](auto serve) { return std::bind_front(serve, context); };
  return {
      {"/jobs/**", "", own_proof, "", with_context(serve_job)},
      {"/jobs", kRead, signed_in, "", with_context(list_jobs)},
      {"/verbs/**", "", signed_in, "", call_verb},
      {"/runs", kRead, signed_in, "RUNS", with_context(serve_run_list)},
      {"/runs/*", kRead, signed_in, "STATUS", with_context(serve_run_status)},
      {"/runs/*", "DELETE", signed_in, "CANCEL", with_context(serve_run_cancel)},
      {"/runs/*/output", kRead, own_proof, "", with_context(serve_run_output)},
      {"/runs/*/files/**", kRead, own_proof, "", with_context(serve_run_file)},
      {"/runs/*/ticket", "POST", signed_in, "FOLLOW", with_context(serve_run_ticket)},
      {"/caller", kRead, signed_in, "", describe_caller},
      {"/openapi.json", kRead, signed_in, "", with_context(describe_api)},
      {"/", kRead, anyone, "", serve_console},
      {"/web/**", kRead, anyone, "", serve_console},
  };
}

}  // namespace

void Api::serve_jobs(net::ServerSettings& into, const Jobs::ByName& jobs, bool runs_jobs) {
  JobTable table;
  if (runs_jobs) {
    for (const auto& [name, job] : jobs) table.emplace(name, job->settings());
    for (net::Command& verb : run_verbs(runs_, jobs)) {
      const bool is_taken = std::ranges::count(into.commands, verb.verb, &net::Command::verb) > 0;
      if (!is_taken) into.commands.push_back(std::move(verb));
    }
  }
  into.api = http_routes(
      std::make_shared<const ApiContext>(ApiContext{runs_, tickets_, std::move(table)}));
}

}  // namespace tidepool::service
