#include "service/api/api.h"

#include <algorithm>

#include "core/text.h"
#include "core/url.h"
#include "service/api/job_descriptions.h"
#include "service/api/run_routes.h"
#include "service/api/webhook.h"

namespace tidepool::service {
namespace {

using net::Exchange;
using net::Refusal;

// If the path is the prefix and one more segment, that segment.
std::optional<std::string> name_after(std::string_view prefix, std::string_view path) {
  if (!path.starts_with(prefix) || path.size() == prefix.size()) return std::nullopt;
  return core::percent_decoded(path.substr(prefix.size()));
}

// These are stored with a run, and one goes into its environment.
bool is_label(std::string_view text) {
  constexpr std::size_t kLongest = 255;
  return text.size() <= kLongest &&
         std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

void call_verb(Exchange& exchange, const std::string& verb) {
  if (!exchange.sign_in()) return;
  const net::Router router = exchange.router();
  if (!router.is_pool_verb(verb)) {
    return exchange.refuse({"unknown_command", "no verb of that name runs on a pool"});
  }
  if (!exchange.require_method("POST")) return;
  auto routing = router.route(verb, exchange.request().body);
  if (const auto* refusal = std::get_if<Refusal>(&routing)) return exchange.refuse(*refusal);
  std::get<net::Routed>(routing).sent_as_data = true;
  exchange.run(std::get<net::Routed>(routing));
}

}  // namespace

void Api::operator()(Exchange& exchange) const {
  const std::string& path = exchange.request().path;
  if (const auto job = name_after("/jobs/", path)) return call_job(exchange, core::to_lower(*job));
  if (const auto verb = name_after("/verbs/", path)) return call_verb(exchange, *verb);
  if (!exchange.sign_in()) return;
  if (path == "/jobs" || path == "/openapi.json") return describe_jobs(exchange);
  if (serve_runs(exchange, runs_, jobs_)) return;
  exchange.refuse({"bad_request", "nothing is at that path; /openapi.json lists what is here",
                   Refusal::Kind::not_found});
}

void Api::call_job(Exchange& exchange, const std::string& name) const {
  const net::HttpRequest& request = exchange.request();
  const auto job = jobs_->find(name);
  if (job == jobs_->end() || !job->second.webhook) {
    if (!exchange.sign_in()) return;
  } else if (request.header(job->second.webhook->header)) {
    return take_webhook(exchange, *job);
  } else if (!exchange.sign_in_with_proof(fmt::format(
                 "this job needs a key, or a webhook's {} header", job->second.webhook->header))) {
    return;
  }
  if (job == jobs_->end()) {
    return exchange.refuse(
        {"bad_request", "no job has that name; /jobs lists them", Refusal::Kind::not_found});
  }
  if (!exchange.require_method(job->second.get ? "GET, HEAD, POST" : "POST")) return;

  const bool answers_at_once = job->second.detach || request.lists("Prefer", "respond-async");
  const std::string_view idempotency_key = request.header("Idempotency-Key").value_or("");
  const bool is_stored = answers_at_once || !idempotency_key.empty();
  const net::Router router = exchange.router();
  auto routing = router.route_job(is_stored ? "START" : "RUN", name, request.query);
  if (const auto* refusal = std::get_if<Refusal>(&routing)) return exchange.refuse(*refusal);
  if (!is_stored) {
    auto& routed = std::get<net::Routed>(routing);
    routed.argument = request.body;
    routed.sent_as_data = true;
    return exchange.run(routed);
  }
  if (!is_label(idempotency_key)) {
    return exchange.refuse({"bad_request", "an Idempotency-Key is up to 255 characters of ASCII"});
  }
  RunOrder order{.job = name,
                 .params = request.query,
                 .input = request.body,
                 .caller = std::string(router.caller()),
                 .peer = exchange.client().text(),
                 .idempotency_key = std::string(idempotency_key)};
  if (answers_at_once) return start_run(exchange, runs_, std::move(order));
  start_run_and_wait(exchange, runs_, std::move(order), job->second.content_type);
}

void Api::take_webhook(Exchange& exchange, const JobTable::value_type& job) const {
  const net::HttpRequest& request = exchange.request();
  const auto is_signed = [&] { return is_signed_with(request, *job.second.webhook); };
  if (!exchange.require_method("POST") || !exchange.prove("signature", is_signed)) return;
  if (!exchange.router().offers("START")) {
    return exchange.refuse({"unknown_command", "a webhook needs START in this listener's verbs"});
  }
  if (!request.query.empty()) {
    return exchange.refuse({"bad_request", "a webhook takes no params, since they are not signed"});
  }
  const Delivery delivery = delivery_of(request);
  if (!is_label(delivery.event) || !is_label(delivery.id)) {
    return exchange.refuse(
        {"bad_request", "an event's name or id is up to 255 characters of ASCII"});
  }
  if (delivery.event == "ping") return exchange.respond(net::plain_response(200, "pong"));
  start_run(exchange, runs_,
            {.job = job.first,
             .input = request.body,
             .caller = std::string(net::Key::kWebhook),
             .peer = exchange.client().text(),
             .event = std::string(delivery.event),
             .idempotency_key = std::string(delivery.id)});
}

void Api::describe_jobs(Exchange& exchange) const {
  if (!exchange.require_method("GET, HEAD")) return;
  const net::Router router = exchange.router();
  OfferedJobs offered;
  for (const auto& job : *jobs_) {
    if (router.may_run(job.first)) offered.push_back(&job);
  }
  const bool is_list = exchange.request().path == "/jobs";
  exchange.respond(net::json_response(200, is_list ? job_list(offered) : openapi(offered)));
}

}  // namespace tidepool::service
