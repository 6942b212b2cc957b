#include "service/api/job_routes.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/format.h"
#include "core/text.h"
#include "service/api/job_body.h"
#include "service/api/operations.h"
#include "service/api/run_routes.h"
#include "service/api/webhook.h"

namespace tidepool::service {
namespace {

using net::ErrorCode;
using net::Exchange;
using net::HttpResponse;
using net::Responder;
using NamedJob = JobTable::value_type;

// These are stored with a run, and one goes into its environment.
bool is_label(std::string_view text) {
  constexpr std::size_t kLongest = 255;
  return text.size() <= kLongest &&
         std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

std::string run_header(const RunStatus& run) { return "Tidepool-Run: " + run.id + "\r\n"; }

void respond_accepted(const Responder& responder, const RunStatus& run) {
  HttpResponse response = net::json_response(202, to_json(run));
  response.headers = "Location: /runs/" + run.id + "\r\n" + run_header(run);
  responder.finish(response);
}

void respond_with_failure(const Responder& responder, const RunView& run) {
  using Json = nlohmann::ordered_json;
  const auto& exit_code = run.status.latest.exit_code;
  HttpResponse response =
      net::problem(*run.error, {{"run", run.status.id},
                                {"exit_code", exit_code ? Json(*exit_code) : Json()},
                                {"output", run.output_end},
                                {"stderr", run.errors}});
  response.headers += run_header(run.status);
  responder.finish(response);
}

// The context keeps the job alive.
Show<RunView> respond_with_result(const SharedContext& context, const config::JobSettings& job) {
  return [context, &job](const Responder& responder, const RunView& run) {
    const RunStatus& status = run.status;
    if (!has_ended(status.latest.state)) return respond_accepted(responder, status);
    const bool is_own_answer = status.answer_status != 0;
    if (run.error && !is_own_answer) return respond_with_failure(responder, run);
    const bool sends_file = !is_own_answer && !job.reply.empty();
    send_spool(context->runs, responder,
               {is_own_answer ? status.answer_status : 200,
                sends_file ? job.content_type : output_type_of(job, status),
                {},
                run_header(status)},
               sends_file ? run.reply : run.output);
  };
}

// A stored run will run whatever happens now. So if its result cannot be had, the answer is 202,
// and not an error that says it never started.
Show<RunStatus> await_result(Runs& runs, Show<RunView> show) {
  return [&runs, show = std::move(show)](const Responder& responder, const RunStatus& run) {
    runs.result({run.id, run.caller, responder.gone()},
                [responder, run, show](std::variant<RunView, net::Error> outcome) {
                  if (std::holds_alternative<net::Error>(outcome))
                    return respond_accepted(responder, run);
                  answering<RunView>(responder, show)(std::move(outcome));
                });
  };
}

void take_call(const SharedContext& context, const NamedJob& job, Exchange& exchange) {
  if (!exchange.require_method(job.second.get ? "GET, HEAD, POST" : "POST")) return;
  const net::HttpRequest& request = exchange.request();
  const bool detaches = job.second.detach || request.lists("Prefer", "respond-async");
  const std::string_view idempotency_key = request.header("Idempotency-Key").value_or("");
  const std::string_view verb = detaches || !idempotency_key.empty() ? "START" : "RUN";
  if (!exchange.passes(exchange.router().check_job(verb, job.first))) return;
  if (!is_label(idempotency_key)) {
    return exchange.refuse(
        {ErrorCode::bad_request, "an Idempotency-Key is up to 255 characters of ASCII"});
  }

  const auto place = [context, &job, detaches, verb](Exchange& complete, RunOrder order) {
    const net::Router router = complete.router();
    if (!complete.passes(router.check_job(verb, job.first))) return;  // A reload may have come.
    order.caller = router.caller();
    Runs& runs = context->runs;
    if (detaches) return complete.defer(start_job(runs, std::move(order), respond_accepted));
    Show<RunView> show = respond_with_result(context, job.second);
    if (verb == "RUN") return complete.defer(call_job(runs, std::move(order), std::move(show)));
    complete.defer(start_job(runs, std::move(order), await_result(runs, std::move(show))));
  };
  read_job_body(exchange, context->runs, job.second,
                {.job = job.first,
                 .params = request.query,
                 .peer = exchange.peer(),
                 .idempotency_key = std::string(idempotency_key)},
                place);
}

void take_delivery(const SharedContext& context, const NamedJob& job, Exchange& exchange,
                   std::string body) {
  const net::HttpRequest& request = exchange.request();
  const auto is_signed = [&] { return is_signed_with(request, body, *job.second.webhook); };
  if (!exchange.prove("signature", is_signed)) return;
  if (!exchange.router().offers("START")) {
    return exchange.refuse(
        {ErrorCode::unknown_command, "a webhook needs START in this listener's verbs"});
  }
  if (!request.query.empty()) {
    return exchange.refuse(
        {ErrorCode::bad_request, "a webhook takes no params, since they are not signed"});
  }
  const Delivery delivery = delivery_of(request);
  if (!is_label(delivery.event) || !is_label(delivery.id)) {
    return exchange.refuse(
        {ErrorCode::bad_request, "an event's name or id is up to 255 characters of ASCII"});
  }
  if (!exchange.passes(check_content_coding(exchange, job.first, job.second))) return;
  if (delivery.event == "ping") return exchange.respond(net::plain_response(200, "pong"));

  const bool is_form = request.lists("Content-Type", kFormType) && body.starts_with("payload=");
  RunOrder order{.job = job.first,
                 .input = std::move(body),
                 .caller = {net::Principal::Kind::webhook, std::string(net::Key::kWebhook)},
                 .peer = exchange.peer(),
                 .event = std::string(delivery.event),
                 .idempotency_key = std::string(delivery.id),
                 .repeats_failure = true,
                 .hint = is_form ? "the delivery came as a form; in the webhook's settings, choose "
                                   "the content type application/json"
                                 : ""};
  exchange.defer(start_job(context->runs, std::move(order), respond_accepted));
}

// The signature covers the whole body, so nothing of it goes to the disk before that is checked.
void take_webhook(const SharedContext& context, const NamedJob& job, Exchange& exchange) {
  if (!exchange.require_method("POST")) return;
  net::BodyLimit limit = body_limit_of(exchange, job.second);
  const std::uint64_t most_in_memory =
      std::max<std::uint64_t>(32 << 20, exchange.usual_limit().bytes);
  if (limit.bytes > most_in_memory) limit = {most_in_memory, "limits.max_request_bytes"};
  exchange.read_body(limit, std::make_unique<net::WholeBody>(
                                std::bind_front(take_delivery, context, std::cref(job))));
}

}  // namespace

void serve_job(const SharedContext& context, Exchange& exchange) {
  const auto job = context->jobs.find(core::to_lower(exchange.path_part(0)));
  if (job == context->jobs.end()) {
    if (exchange.sign_in())
      exchange.refuse({ErrorCode::not_found, "no job has that name; /jobs lists them"});
    return;
  }
  const auto& webhook = job->second.webhook;
  if (webhook && exchange.request().header(webhook->header))
    return take_webhook(context, *job, exchange);
  const bool is_signed_in =
      webhook ? exchange.sign_in_with_proof(
                    fmt::format("this job needs a key, or a webhook's {} header", webhook->header))
              : exchange.sign_in();
  if (is_signed_in) take_call(context, *job, exchange);
}

}  // namespace tidepool::service
