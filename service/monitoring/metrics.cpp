#include "service/monitoring/metrics.h"

#include <array>
#include <cstddef>
#include <functional>
#include <sstream>
#include <string_view>

#include "core/format.h"

namespace tidepool::service {
namespace {

using core::PoolStats;
using Pools = std::vector<PoolStats>;

constexpr std::array kBucketSeconds = {0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01,
                                       0.025,  0.05,    0.1,    0.25,  0.5,    1.0,   2.5,
                                       5.0,    10.0,    30.0,   60.0,  300.0};

std::string label(std::string_view name, std::string_view value) {
  std::string text = std::string(name) + "=\"";
  for (const char c : value) {
    if (c == '\\' || c == '"' || c == '\n') text += '\\';
    text += c == '\n' ? 'n' : c;
  }
  return text + '"';
}

std::string pool_labels(const PoolStats& pool, std::string_view name, std::string_view value) {
  return label("pool", pool.name) + ',' + label(name, value);
}

class Exposition {
 public:
  Exposition() { text_.precision(12); }

  // Starts the metric that the following samples belong to.
  void family(std::string_view name, std::string_view type, std::string_view help) {
    name_ = "tidepool_" + std::string(name);
    text_ << "# HELP " << name_ << ' ' << help << "\n# TYPE " << name_ << ' ' << type << '\n';
  }

  template <typename Number>
  void sample(std::string_view labels, Number value, std::string_view suffix = {}) {
    text_ << name_ << suffix;
    if (!labels.empty()) text_ << '{' << labels << '}';
    text_ << ' ' << value << '\n';
  }

  template <typename Number>
  void single(std::string_view name, std::string_view type, std::string_view help, Number value) {
    family(name, type, help);
    sample({}, value);
  }

  std::string text() const { return text_.str(); }

 private:
  std::ostringstream text_;
  std::string name_;
};

void write_server(Exposition& out, const net::ServerStats& server) {
  using enum net::ServerState;
  out.family("state", "gauge", "1 for the state that the server is in.");
  for (const net::ServerState state : {running, paused, draining, stopping}) {
    out.sample(label("state", name_of(state)), state == server.state);
  }
  out.single("connections", "gauge", "Open echo, work and api connections.", server.connections);
  out.single("connections_accepted_total", "counter", "Connections taken on.", server.accepted);
  out.single("connections_turned_away_total", "counter", "Connections refused on arrival.",
             server.turned_away);
  out.single("buffered_bytes", "gauge", "Memory held for requests and unsent replies.",
             server.buffered_bytes);
  out.single("received_bytes_total", "counter", "Bytes read from clients.", server.bytes_received);
  out.single("sent_bytes_total", "counter", "Bytes written to clients.", server.bytes_sent);
}

void write_service(Exposition& out, const ServiceStatus& status) {
  out.family("build_info", "gauge", "Always 1; the label holds the version.");
  out.sample(label("version", TIDEPOOL_VERSION), 1);
  out.single("uptime_seconds", "gauge", "Time since the server started.",
             core::to_seconds(status.time - status.started));
  out.single("log_lines_dropped_total", "counter", "Log lines lost to a slow or full disk.",
             status.dropped_log_lines);
  out.single("reloads_failed_total", "counter", "Reloads that left the old settings in force.",
             status.failed_reloads);
  out.single("config_in_force", "gauge", "0 while the saved config is one that was refused.",
             status.reload_error.empty());
}

void write_troubles(Exposition& out, const std::vector<Trouble>& troubles) {
  out.family("trouble", "gauge", "1 for each thing that is wrong now.");
  for (const Trouble& trouble : troubles) {
    const TroubleText& text = trouble.text();
    std::string labels = label("kind", text.name);
    if (!text.place.label.empty()) labels += ',' + label(text.place.label, trouble.subject);
    out.sample(labels, 1);
  }
}

void write_certificates(Exposition& out, const std::vector<CertificateStatus>& certificates) {
  out.family("certificate_time_left_seconds", "gauge",
             "Until the certificate expires; divide by 86400 for the days left.");
  for (const auto& one : certificates) out.sample(label("file", one.file), one.time_left.count());
  out.family("certificate_in_force", "gauge", "0 while the saved file is one that was refused.");
  for (const auto& one : certificates) out.sample(label("file", one.file), one.error.empty());
}

void write_pool_levels(Exposition& out, const Pools& pools) {
  const auto gauge = [&](std::string_view name, std::string_view help, auto value_of) {
    out.family(name, "gauge", help);
    for (const auto& pool : pools)
      out.sample(label("pool", pool.name), std::invoke(value_of, pool));
  };
  gauge("pool_workers", "Worker threads.", &PoolStats::workers);
  gauge("pool_busy_workers", "Workers that are running a request.", &PoolStats::busy);
  gauge("pool_backlog", "Requests that are waiting for a worker.", &PoolStats::queued);
  gauge("pool_oldest_waiting_seconds", "How long the oldest waiting request has waited.",
        [](const PoolStats& pool) { return core::to_seconds(pool.oldest.waiting); });
  gauge("pool_oldest_running_seconds", "How long the oldest running request has run.",
        [](const PoolStats& pool) { return core::to_seconds(pool.oldest.running); });
  gauge("pool_min_workers", "The min_workers setting.",
        [](const PoolStats& pool) { return pool.options.min_workers; });
  gauge("pool_max_workers", "The max_workers setting.",
        [](const PoolStats& pool) { return pool.options.max_workers; });
  gauge("pool_max_queue", "The max_queue setting.",
        [](const PoolStats& pool) { return pool.options.max_queue; });
}

void write_pool_counters(Exposition& out, const Pools& pools) {
  out.family("pool_requests_total", "counter", "Requests by how they ended.");
  for (const auto& pool : pools) {
    for (std::size_t i = 0; i < pool.outcomes.size(); ++i) {
      out.sample(pool_labels(pool, "outcome", core::kOutcomeNames[i]), pool.outcomes[i]);
    }
  }
  out.family("pool_tuner_decisions_total", "counter", "Changes of size by their reason.");
  for (const auto& pool : pools) {
    for (std::size_t i = 0; i < pool.decisions.size(); ++i) {
      out.sample(pool_labels(pool, "reason", core::kReasons[i].name), pool.decisions[i]);
    }
  }
  out.family("pool_cpu_seconds_total", "counter", "Processor time of the workers and their jobs.");
  for (const auto& pool : pools) out.sample(label("pool", pool.name), pool.cpu_seconds);
}

void write_histogram(Exposition& out, const std::string& owner, const core::Histogram& histogram) {
  for (const double bound : kBucketSeconds) {
    out.sample(owner + ',' + label("le", fmt::format("{:g}", bound)), histogram.count_up_to(bound),
               "_bucket");
  }
  out.sample(owner + ',' + label("le", "+Inf"), histogram.count(), "_bucket");
  out.sample(owner, histogram.sum_seconds(), "_sum");
  out.sample(owner, histogram.count(), "_count");
}

// The label is not "job", which Prometheus sets itself.
void write_jobs(Exposition& out, const std::vector<JobStats>& jobs) {
  const auto of = [](const JobStats& job) { return label("name", job.name); };
  const auto each = [&](auto name, auto type, auto help, auto value_of) {
    out.family(name, type, help);
    for (const JobStats& job : jobs) out.sample(of(job), std::invoke(value_of, job));
  };
  out.family("job_runs_total", "counter", "Runs by how they ended.");
  for (const JobStats& job : jobs) {
    for (std::size_t i = 0; i < job.outcomes.size(); ++i) {
      out.sample(of(job) + ',' + label("outcome", kJobOutcomeNames[i]), job.outcomes[i]);
    }
  }
  each("job_running", "gauge", "Runs under way.", &JobStats::running);
  each("job_processes", "gauge", "Process trees, running or warm.", &JobStats::processes);
  each("job_processes_started_total", "counter", "Process trees started.",
       &JobStats::processes_started);
  each("job_start_failing", "gauge", "1 while the last warm process could not start.",
       [](const JobStats& job) { return !job.start_error.empty(); });
  each("job_waiting", "gauge", "Calls that wait for their turn.", &JobStats::waiting);
  each("job_queued", "gauge", "Detached runs that wait.", &JobStats::queued);
  out.family("job_run_seconds", "histogram", "Time of a run, with any start of a process.");
  for (const JobStats& job : jobs) write_histogram(out, of(job), job.run);
}

// A job may have one cron line twice, with different params, so each schedule is numbered.
void write_schedules(Exposition& out, const std::vector<JobStats>& jobs) {
  const auto each = [&](auto name, auto help, auto time_of) {
    out.family(name, "gauge", help);
    for (const JobStats& job : jobs) {
      for (std::size_t i = 0; i < job.schedules.size(); ++i) {
        const auto time = std::invoke(time_of, job.schedules[i]).value_or(ScheduleStats::Time{});
        out.sample(label("name", job.name) + ',' + label("schedule", std::to_string(i + 1)),
                   time.time_since_epoch().count());
      }
    }
  };
  each("schedule_last_success_timestamp_seconds", "When it last succeeded; 0 if it never has.",
       &ScheduleStats::last_success);
  each("schedule_next_timestamp_seconds", "When it is next due.", &ScheduleStats::next);
}

void write_store(Exposition& out, const StoreStats& store) {
  out.single("runs_stored", "gauge", "Detached runs in the store.", store.totals.runs);
  out.single("runs_queued", "gauge", "Those that wait for their turn or a retry.",
             store.totals.queued);
  out.single("run_store_bytes", "gauge", "Their size, as runs.max_bytes counts it.",
             store.totals.bytes);
  out.single("run_store_failing", "gauge", "1 while runs cannot be stored.", !store.error.empty());
}

}  // namespace

std::string render_metrics(const Report& report) {
  const auto& [status, server, troubles] = report;
  Exposition out;
  write_troubles(out, troubles.current);
  write_service(out, status);
  write_server(out, server);
  write_certificates(out, status.certificates);
  write_pool_levels(out, status.pools);
  write_pool_counters(out, status.pools);
  out.family("pool_wait_seconds", "histogram", "Time in the queue of the requests that ran.");
  for (const auto& pool : status.pools) write_histogram(out, label("pool", pool.name), pool.wait);
  out.family("pool_run_seconds", "histogram", "Time on a worker.");
  for (const auto& pool : status.pools) write_histogram(out, label("pool", pool.name), pool.run);
  write_jobs(out, status.jobs);
  write_schedules(out, status.jobs);
  write_store(out, status.store);
  return out.text();
}

}  // namespace tidepool::service
