// The table of keys, which drives reading, check and the schema. A new setting is a member of its
// struct, whose initializer is the default, and a row here. Then run ./dev schema.
#include "config/keys.h"

#include "config/access.h"
#include "config/app.h"
#include "config/job_rules.h"
#include "config/jobs.h"
#include "config/listeners.h"
#include "config/object.h"
#include "config/params.h"
#include "config/paths.h"
#include "config/pools.h"
#include "config/schedules.h"
#include "config/secret_file.h"
#include "core/text.h"

namespace tidepool::config {
namespace {

using net::Limits;
using Listener = net::ListenerOptions;

constexpr std::int64_t kMaxWorkers = 10'000;
constexpr std::int64_t kMaxCount = 10'000'000;
constexpr std::int64_t kGibibyte = std::int64_t{1} << 30;
constexpr std::int64_t kTebibyte = std::int64_t{1} << 40;
constexpr std::int64_t kCenturyMs = std::int64_t{36'525} * 86'400'000;

constexpr auto kLevels = words("debug", "info", "warn", "error", "off", "warning");
constexpr auto kPriorities = words("normal", "low");
constexpr auto kSeenRuns = words("own", "all");
constexpr auto kObjectFormats = words("json", "csv");

// The last of kLevels is how the log itself spells warn.
void merge_level_names(const Value&, const Context&, log::Level& level) {
  if (static_cast<std::size_t>(level) == kLevels.size() - 1) level = log::Level::warn;
}

void check_log_file(const Value& value, const Context&, const std::filesystem::path& file) {
  if (!file.has_filename()) value.fail("this is a folder; add a file name such as app.log");
}

void check_store_file(const Value& value, const Context&, const std::filesystem::path& file) {
  if (!file.has_filename()) value.fail("this is a folder; add a file name such as runs.db");
}

// Text that is for editors alone.
Type<Settings> ignored() {
  return {[](const Value&, const Context&, Settings&) {},
          [](const Settings&) { return std::nullopt; }, text().schema};
}

// clang-format off
auto proxy_protocol() {
  return object<std::vector<net::Cidr>>(R"(a listener's "proxy_protocol")", {
      key("from", address_blocks(), "Addresses or CIDR blocks of the proxies.")
          .required(R"(name the proxies that may connect, as in "from": ["10.0.0.5"])"),
  });
}

auto tls() {
  using net::TlsOptions;
  return object<TlsOptions>(R"(a listener's "tls")", {
      key("certificate", &TlsOptions::certificate, path(),
          "A .pfx, or PEM with the chain. Read again whenever it is saved.")
          .required(R"(name the certificate's file, as in "certificate": "site.pfx")"),
      key("key", &TlsOptions::key, optional(path()),
          "The private key in PEM, unless the certificate's file holds it."),
      key("password", &TlsOptions::password, optional(or_file(text())),
          "Of the .pfx, or of an encrypted key.")
          .confidential(),
  });
}

auto listener() {
  return checked(object<Listener>(
      R"(an entry of "listeners", as in "listeners": [{ "protocol": "work", "port": 7008 }])", {
      key("protocol", &Listener::protocol, protocol(),
          "What the port speaks."),
      key("address", &Listener::address, text(read_address),
          "localhost, * for every address, or a numeric address."),
      key("port", &Listener::ports, ports(),
          "A port, or several as text, like 7100-7129,8443. 0 takes any free port. "
          "By default 7007 for echo and udp-echo, 7008 work, 7009 http, 7010 agent, 7011 api.")
          .by_default(use_port_of_protocol),
      key("allow", &Listener::allow, optional(address_blocks()),
          "Addresses or CIDR blocks that may connect."),
      key("verbs", &Listener::verbs, optional(list_of(text(read_offered_verb))),
          "On a work or api listener, the only verbs offered besides PING, HELP, QUIT and AUTH.")
          .only_if(has_verbs, "only a work listener or an api one has verbs; remove this key"),
      key("proxy_protocol", &Listener::proxy_from, optional(proxy_protocol()),
          "Requires a PROXY header, on an echo, work or api listener.")
          .only_if(takes_proxies,
                   "only echo and work listeners and the api take the PROXY protocol; "
                   "remove this key"),
      key("tls", &Listener::tls, optional(tls()),
          "Requires TLS, on an echo, work, http or api listener.")
          .only_if(takes_tls, "only echo, work, http and api listeners take TLS; remove this key"),
      key("log_clients", &Listener::log_clients, boolean(),
          "Logs each client's address as it arrives."),
      key("log_requests", &Listener::log_requests, boolean(),
          "Logs each request's caller, verb or route, outcome and time, on a work, api or http "
          "listener."),
  }), check_log_requests);
}

auto pool() {
  return checked(object<PoolOptions>("a pool, such as pools.default", {
      key("min_workers", &PoolOptions::min_workers, whole_number(1, kMaxWorkers),
          "The pool never shrinks below this."),
      key("max_workers", &PoolOptions::max_workers, whole_number(1, kMaxWorkers),
          "The pool never grows above this."),
      key("max_queue", &PoolOptions::max_queue, whole_number(1, kMaxCount),
          "Requests that may wait; more get ERR busy."),
      key("max_wait_ms", &PoolOptions::max_wait, milliseconds(1),
          "A request that waits longer gets ERR timeout."),
      key("max_run_ms", &PoolOptions::max_run, milliseconds(1),
          "A request that runs longer gets ERR interrupted. While this has its default value, a "
          "job's own timeout_ms wins."),
      key("priority", &PoolOptions::priority, keyword<Priority>(kPriorities, "a priority"),
          "low yields the CPU to other threads."),
  }), reconcile_bounds);
}

auto limits() {
  return object<Limits>(R"("limits")", {
      key("max_connections", &Limits::max_connections, whole_number(1, kMaxCount),
          "Open echo, work and api connections."),
      key("max_request_bytes", &Limits::max_request_bytes, whole_number(1, kGibibyte),
          "A longer request gets ERR too_long."),
      key("max_pipeline", &Limits::max_pipeline, whole_number(1, kMaxCount),
          "Requests in flight on one connection."),
      key("max_buffered_bytes", &Limits::max_buffered_bytes, whole_number(1, kTebibyte),
          "Buffer memory for all connections together."),
      key("io_threads", &Limits::io_threads, whole_number(0, 64),
          "Threads that serve connections; 0 suits the machine."),
      key("idle_timeout_ms", &Limits::idle_timeout, milliseconds(0),
          "Closes a connection idle for this long; 0 never does."),
      key("keepalive_ms", &Limits::keepalive, milliseconds(0),
          "Idle time before TCP keepalive probes; 0 sends none."),
      key("drain_ms", &Limits::drain, milliseconds(0),
          "On stop, how long to report draining while still serving."),
      key("stop_timeout_ms", &Limits::stop_timeout, milliseconds(0),
          "On stop, how long accepted work may take to finish."),
  });
}

auto log_settings() {
  return object<LogSettings>(R"("log")", {
      key("path", &LogSettings::path, checked(path(), check_log_file),
          "Relative to this file's folder."),
      key("level", &LogSettings::level, 
          checked(keyword<log::Level>(kLevels, "a log level"), merge_level_names),
          "The least severe lines to write."),
      key("max_bytes", &LogSettings::max_bytes, whole_number(100, kTebibyte),
          "The size at which the log rotates."),
      key("max_files", &LogSettings::max_files, whole_number(1, 1000),
          "Archives kept besides the live log."),
  });
}

auto run_settings() {
  return object<RunSettings>(R"("runs")", {
      key("path", &RunSettings::path, checked(path(), check_store_file),
          "The store of detached runs, relative to this file's folder. It is made on first use."),
      key("keep_ms", &RunSettings::keep, milliseconds(1, kCenturyMs),
          "How long a run is kept after its end."),
      key("max_bytes", &RunSettings::max_bytes, whole_number(1024, kTebibyte),
          "Beyond this the oldest ended runs are deleted. Unfinished ones never are."),
  });
}

auto access_key() {
  return object<net::Key>(R"(an entry of "auth.keys")", {
      key("sha256", &net::Key::digest, digest(),
          "Of the secret, in hex.")
          .required(R"(a key needs a "sha256"; "tidepool key new" makes one)")
          .confidential(),
      key("jobs", &net::Key::jobs, list_of(text(read_granted_job)),
          "The jobs that it may run; * is all."),
      key("verbs", &net::Key::verbs, list_of(text(read_granted_verb)),
          "The other verbs that it may use; * is all."),
      key("see_runs", &net::Key::sees_all_runs, keyword<bool>(kSeenRuns, "a choice of runs"),
          "With all, it may read every caller's runs of the jobs that it lists."),
      key("expires", &net::Key::expires, optional(date()),
          "Its last day, in UTC, such as 2027-06-30."),
  });
}

auto auth() {
  return object<Settings>(R"("auth")", {
      key("token", &Settings::token, nullable(secret("the token", "write null for no token")),
          "A secret that opens everything; null for none.")
          .confidential(),
      key("keys", &Settings::keys, checked(map_of(read_key_name, access_key()), check_keys),
          "Secrets that open only what they list, by name."),
  });
}

auto param() {
  return checked(object<Param>(R"(an entry of a job's "params")", {
      key("type", &Param::type, keyword<Param::Type>(kParamTypeNames, "a type"),
          "What it accepts. Only a name is safe in a path."),
      key("list", &Param::list, unless_empty(boolean()),
          "Whether it takes several values."),
      key("secret", &Param::secret, unless_empty(boolean()),
          "Whether its value is passed on and never shown."),
      key("min", bound(&Param::min),
          "The least value of an integer or a number."),
      key("max", bound(&Param::max),
          "The greatest value of an integer or a number."),
      key("choices", choices(),
          "The only values that it accepts."),
      key("default", default_of_param(),
          "Its value when the caller gives none."),
      key("required", &Param::required, boolean(),
          "Whether the caller must give it. Never so for a flag, or with a default."),
      key("description", &Param::description, text(),
          "What it means, for HELP."),
  }), check_param);
}

auto webhook() {
  return object<Webhook>(R"(a job's "webhook")", {
      key("secret", &Webhook::secret, secret("the secret", "anyone could sign with it"),
          "The one that the sender has.")
          .required(R"(a webhook needs a "secret", the one that its sender has)")
          .confidential(),
      key("header", &Webhook::header, text(read_header_name),
          "Holds the body's HMAC-SHA256. X-Gitlab-Token holds the secret itself."),
  });
}

auto job() {
  return checked(object<JobSettings>(R"(an entry of "jobs")", {
      key("command", command(),
          "The program, then each argument. No shell is involved. {x} stands for the param x, "
          "{@here} for this file's folder and {@out} for the run's own. A nested list is left out "
          "if a param in it is absent or false.")
          .required(R"(a job needs a "command", such as ["sort", "-r"])")
          .confidential(),
      key("params", &JobSettings::params, map_of(read_param_name, param()),
          "The values that a caller gives, by name.")
          .confidential(),
      key("description", &JobSettings::description, text(),
          "What it does, for HELP."),
      key("pool", &JobSettings::pool, text(read_defined_pool),
          "The pool that runs it; by default the one that RUN is routed to.")
          .by_default(use_pool_of_run),
      key("timeout_ms", &JobSettings::timeout, milliseconds(1),
          "A longer run is killed."),
      key("max_output_bytes", &JobSettings::max_output_bytes, whole_number(1, kGibibyte),
          "A run that prints more is killed."),
      key("max_memory_bytes", &JobSettings::max_memory_bytes, whole_number(0, kTebibyte),
          "A run whose processes hold more is killed; 0 is no limit."),
      key("max_concurrent", &JobSettings::max_concurrent, whole_number(1, kMaxWorkers),
          "Runs at once; more wait in the queue."),
      key("cwd", working_folder(),
          "The working folder, or {@out}; by default this file's folder.")
          .by_default([](const Context& in, JobSettings& job) { job.cwd = in.folder; }),
      key("env", environment(),
          R"(Environment variables to add. A secret one is { "file": PATH }.)")
          .confidential(),
      key("warm", &JobSettings::warm, nullable(keyword<Warm>(kWarmNames, "a kind of warm job")),
          "Keeps the interpreter alive between runs; null starts a process for each."),
      key("warm_min", &JobSettings::warm_min, whole_number(0, kMaxWorkers),
          "Warm processes that are kept ready."),
      key("max_runs", &JobSettings::max_runs, whole_number(0, kLargestExact),
          "A warm process is replaced after this many runs; 1 is a fresh one each run, 0 never."),
      key("preload", &JobSettings::preload, unless_empty(list_of(text(read_module))),
          "More modules to import ahead of a run. A warm process keeps them."),
      key("function", &JobSettings::function, unless_empty(text(read_function)),
          "The function of the Python file that each run calls, with the params as its arguments."),
      key("grace_ms", &JobSettings::grace, milliseconds(0),
          "The time between asking a run to stop and killing it."),
      key("history", &JobSettings::history, boolean(),
          "Whether attached runs are stored too. Always so with {@out}."),
      key("stdin", &JobSettings::reads_stdin, optional(boolean()),
          "Whether it reads input. If not, a form, JSON or multipart body carries params."),
      key("max_input_bytes", &JobSettings::max_input_bytes,
          optional(whole_number<std::uint64_t>(1, kTebibyte)),
          "The most input or uploads over HTTP, in place of limits.max_request_bytes."),
      key("max_file_bytes", &JobSettings::max_file_bytes, whole_number<std::uint64_t>(1, kTebibyte),
          "The most that a run may leave in {@out}."),
      key("reply", &JobSettings::reply, unless_empty(text(read_reply)),
          "The file of {@out} that is the reply, in place of standard output."),
      key("exit_codes", &JobSettings::exit_codes, unless_empty(exit_codes()),
          R"(Exits that are the script's own answer, with their HTTP status, as in "4": 404.)"),
      key("objects", &JobSettings::objects, optional(keyword<Objects>(kObjectFormats, "a format")),
          "Gives a PowerShell script's output objects as one JSON array, or as CSV."),
      key("retries", &JobSettings::retries, whole_number(0, 1000),
          "How often a detached run that fails or is interrupted is tried again."),
      key("content_type", content_type(),
          "Of its output, on an api listener. By default it follows from reply, objects or a "
          "function's result."),
      key("get", &JobSettings::get, boolean(),
          "Whether GET may run it, as well as POST."),
      key("detach", &JobSettings::detach, boolean(),
          "Whether an api listener always stores the run, and answers 202."),
      key("webhook", &JobSettings::webhook, nullable(webhook()),
          "Lets a signed request start it, with no key."),
      key("schedule", schedule(),
          "When the server starts it: five-field cron in local time, or a list with params."),
      key("on_failure", &JobSettings::on_failure, unless_empty(text(read_on_failure)),
          "The job that gets the JSON of a stored run that has failed for good."),
  }), complete_job);
}

void check_whole_config(const Value& config, const Context& in, const Settings& settings) {
  check_granted_jobs(config, in, settings);
  check_jobs_are_guarded(config, in, settings);
  check_on_failure_jobs(config, in, settings);
}

// Each row comes after those that it refers to.
auto top_level() {
  return checked(object<Settings>("the top level", {
      key("listeners", &Settings::listeners,
          checked(list_of(listener(), "the list is empty; add a listener, or remove the key"),
                  check_ports),
          "The ports to serve. Replaces the three default listeners."),
      key("pools", &Settings::pools, map_of(read_name, pool()),
          "Worker pools by name. The pool named default always exists."),
      key("routes", &Settings::routes, map_of(read_routed_verb, text(read_defined_pool)),
          "The pool for each verb that does not use default."),
      key("limits", &Settings::limits, limits(),
          "Bounds on connections and on stopping."),
      key("log", &Settings::log, log_settings(),
          "The rotating log."),
      key("auth", auth(),
          "Signing in on work and api listeners."),
      key("jobs", &Settings::jobs, map_of(read_job_name, job_type()),
          "Programs that clients start with RUN, by name."),
      key("job_folder", &Settings::job_folder, optional(path()),
          "Each NAME.job.json in this folder is the job NAME."),
      key("runs", &Settings::runs, run_settings(),
          "Where detached runs are stored, and for how long."),
      key("app", &Settings::app, app(),
          "An embedding program's own settings.")
          .confidential(),
      key("$schema", ignored(),
          "Where editors find this schema."),
  }), check_whole_config);
}
// clang-format on

}  // namespace

const Type<JobSettings>& job_type() {
  static const Type<JobSettings> type = job();
  return type;
}

const Type<Settings>& config_type() {
  static const Type<Settings> type = top_level();
  return type;
}

}  // namespace tidepool::config
