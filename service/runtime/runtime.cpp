#include "service/runtime/runtime.h"

#include <algorithm>
#include <cstdlib>
#include <set>

#include "config/config.h"
#include "config/job_catalog.h"
#include "core/os/memory.h"
#include "core/os/memory_reserve.h"
#include "service/jobs/job_problems.h"
#include "service/logging/log_file.h"
#include "service/monitoring/monitor.h"
#include "service/monitoring/note_settings.h"
#include "service/runtime/assembly.h"
#include "service/runtime/config_watch.h"

namespace tidepool::service {
namespace {

using namespace std::chrono_literals;
using core::Clock;

constexpr core::Duration kProgressPeriod = 500ms;
constexpr core::Duration kLastReplies = 500ms;  // For interrupted work to return and be answered.
constexpr core::Duration kLongestGrace = 10s;   // Of a job's grace_ms, within a stop.
constexpr core::Duration kJobFolderPeriod = 750ms;  // It may hold hundreds of files.
constexpr core::Duration kLogFlush = 2s;
constexpr core::Duration kLongestTimeWait = 4min;  // That Windows keeps a closed connection for.

void log_failed_start(LogFile& log_file, const std::exception& error) {
  log::error("cannot start: {}", error.what());
  log_file.flush(Clock::now() + kLogFlush);
}

}  // namespace

// The life of the server, from its config's first reading to its stop, on the host's thread.
class Runtime {
 public:
  Runtime(const Program& program, const ServeOptions& options, Controls& controls,
          HostEvents& events)
      : program_(program), options_(options), controls_(controls), events_(events) {}

  void run() {
    open_config_and_log();
    try {
      start();
    } catch (const std::exception& error) {
      log_failed_start(*log_file_, error);
      throw;
    }
    while (!controls_.stop_) {
      follow_controls();
      if (Clock::now() >= next_trouble_check_) {
        const auto news = monitor_.watch(assembly_->server().stats());
        if (news) events_.troubles_changed(*news);
        next_trouble_check_ = Clock::now() + Monitor::kPeriod;
      }
      controls_.changed_.wait_until(watch_ ? Clock::now() + ConfigWatch::kPeriod
                                           : next_trouble_check_);
    }
    stop();
  }

 private:
  config::Settings read_config() const {
    if (options_.config)
      return config::load_without_job_files(*options_.config, program_.verb_names());
    config::Settings settings = config::defaults(std::filesystem::current_path());
    if (options_.adjust_defaults) options_.adjust_defaults(settings);
    return settings;
  }

  ConfigWatch::Files files_of_config() const {
    ConfigWatch::Files files(config_.secret_files.begin(), config_.secret_files.end());
    if (options_.config) files.push_back(*options_.config);
    return files;
  }

  ConfigWatch::Files files_of_jobs() const {
    if (!config_.job_folder) return {};
    std::error_code unreadable;  // The catalog reports it.
    ConfigWatch::Files files = config::job_files_in(*config_.job_folder, unreadable);
    if (unreadable) files.push_back(*config_.job_folder);
    files.insert(files.end(), catalog_.secret_files().begin(), catalog_.secret_files().end());
    return files;
  }

  void open_config_and_log() {
    if (options_.config) {
      watch_.emplace([this] { return files_of_config(); }, ConfigWatch::kPeriod, Clock::now());
    }
    try {
      adopt_config(read_config());
      settings_ = config_;
      catalog_.add_to(settings_, program_.verb_names(), Clock::now());
      log_file_.emplace(settings_.log, options_.console);
    } catch (const std::exception& error) {
      log_to_fallback(error);
      throw;
    }
  }

  void log_to_fallback(const std::exception& error) const {
    if (!options_.fallback_log) return;
    try {
      LogFile fallback({.path = *options_.fallback_log}, false);
      log_failed_start(fallback, error);
    } catch (const std::exception&) {
      // The host still reports the first error, which is the one that matters.
    }
  }

  void start() {
    log::info("{} starting: tidepool " TIDEPOOL_VERSION ", with {}", options_.name,
              options_.config ? core::to_utf8(*options_.config) : "the built-in defaults");
    os::keep_memory_reserve();
    os::keep_large_blocks_off_the_heap();
    assembly_.emplace(program_, monitor_, options_.store_advice);
    const core::Instant began = Clock::now();
    log::Throttle waiting;
    std::vector<Listening> listening;
    for (bool bound = false; !bound;) {
      try {
        listening = assembly_->apply(settings_);
        bound = true;
      } catch (const net::BindError& error) {
        if (Clock::now() - began >= bind_retry_time(error.cause) || controls_.stop_) throw;
        waiting.warn("waiting to start: {}", error.what());
        events_.starting();
        controls_.changed_.wait_until(Clock::now() + kProgressPeriod);
      }
    }
    // Where the console is the only log, its banner names the listeners.
    if (options_.console && settings_.log.path.empty()) listening_ = listening;
    announce_settings(listening);
    log_file_->flush(Clock::now() + kLogFlush);  // Whoever sees the start may look in the log.
    events_.started(listening, log_file_->path());
  }

  core::Duration bind_retry_time(net::BindError::Cause cause) const {
    if (cause == net::BindError::Cause::missing_address) return options_.bind_patience;
    return cause == net::BindError::Cause::old_connections ? kLongestTimeWait : core::Duration{};
  }

  void announce_settings(const std::vector<Listening>& listening) {
    for (const Listening& one : listening) {
      if (std::ranges::count(listening_, one) > 0) continue;
      log::info("listening for {} on {}{}", name_of(one.protocol), one.where(),
                one.tls ? ", with TLS" : "");
    }
    listening_ = listening;
    next_trouble_check_ = {};  // At once, so that the meters forget a pool that was removed.
    {
      const os::Lock lock(mutex_);
      note_settings(host_status_, program_, settings_, listening);
    }
    events_.serving(listening, log_file_->path());
    log_new_warnings();
  }

  // Saving one job file does not repeat what was said of the others.
  void log_new_warnings() {
    std::set<std::string> warnings;
    for (const auto& lines :
         {settings_.warnings, job_problems(settings_), cut_timeouts(settings_)}) {
      for (const std::string& line : lines) {
        if (!warnings_.contains(line)) log::warn("{}", line);
        warnings.insert(line);
      }
    }
    warnings_ = std::move(warnings);
  }

  void follow_controls() {
    if (controls_.paused_ != paused_) {
      paused_ = !paused_;
      assembly_->server().set_state(paused_ ? net::ServerState::paused : net::ServerState::running);
      assembly_->runs().set_paused(paused_);
      log::info("{}", paused_ ? "paused: new connections are turned away" : "resumed");
      events_.paused(paused_);
    }
    if (controls_.reload_.exchange(false)) {
      if (watch_) watch_->skip_to_present(Clock::now());
      reload(true);
    } else if (const auto news = watch_ ? watch_->poll(Clock::now()) : ConfigWatch::News::none;
               news != ConfigWatch::News::none) {
      reload(news == ConfigWatch::News::saved);
    }
    follow_job_files();
    assembly_->certificates().renew_if_saved(Clock::now());
  }

  // Job files are added to the config in force, so they apply even while the saved one is refused.
  void follow_job_files() {
    const core::Instant now = Clock::now();
    if (job_watch_.poll(now) == ConfigWatch::News::none && now < catalog_.next_change()) return;
    try {
      apply(config_);
      if (settings_.job_file_problems.empty()) return;
    } catch (const std::exception& error) {
      job_failures_.warn("the job files could not be applied: {}", error.what());
    }
    job_watch_.retry_later(now);
  }

  // `expected` means that a save or a command caused it. Otherwise an unchanged outcome is neither
  // logged nor reported.
  void reload(bool expected) {
    std::string error;
    bool changed = false;
    try {
      changed = apply(read_config());
    } catch (const std::exception& failure) {
      error = failure.what();
      if (watch_) watch_->retry_later(Clock::now());
    }
    {
      const os::Lock lock(mutex_);
      if (!expected && !changed && error == host_status_.reload_error) return;
      host_status_.reload_error = error;
      if (!error.empty()) ++host_status_.failed_reloads;
    }
    if (!error.empty()) {
      log::error("reload failed, so the old settings stay in force: {}", error);
    } else if (!changed) {
      log::info("reloaded: nothing changed");
    }
    if (error.empty()) error = assembly_->certificates().renew_all(Clock::now());
    events_.reloaded(error);
  }

  void adopt_config(config::Settings config) {
    const bool names_other_files = config.secret_files != config_.secret_files;
    config_ = std::move(config);
    if (watch_ && names_other_files) watch_->skip_to_present(Clock::now());
  }

  // Applies a config with its job files as they are now, or throws and changes nothing. False if
  // that is what is in force already.
  bool apply(config::Settings config) {
    config::Settings settings = config;
    config::JobCatalog catalog = catalog_;
    catalog.add_to(settings, program_.verb_names(), Clock::now());
    const bool changed = settings != settings_;
    if (changed) switch_to(std::move(settings));
    catalog_ = std::move(catalog);
    adopt_config(std::move(config));
    return changed;
  }

  void switch_to(config::Settings settings) {
    const auto switch_log = log_file_->prepare(settings.log);
    const std::vector<Listening> listening = assembly_->apply(settings);
    switch_log();
    for (const std::string& change : config::describe_changes(settings_, settings)) {
      log::info("reloaded: {}", change);
    }
    settings_ = std::move(settings);
    announce_settings(listening);
  }

  void stop() {
    log::info("stopping");
    const core::Instant drained = Clock::now() + settings_.limits.drain;
    const core::Instant deadline = drained + settings_.limits.stop_timeout;
    const bool stuck = !wind_down(drained, deadline);
    if (!stuck) {
      assembly_->server().close();  // First, since its thread reads the assembly for reports.
      assembly_.reset();
    }
    log::info("stopped");
    // A slow disk has whatever time the work did not need.
    const bool flushed = log_file_->flush(std::max(Clock::now(), deadline) + kLogFlush);
    events_.stopped();
    if (stuck || !flushed) std::_Exit(kSuccess);
  }

  // False if a handler, or the disk of the run store, is still busy at the end.
  bool wind_down(core::Instant drained, core::Instant deadline) {
    net::Server& server = assembly_->server();
    const auto next_report = [&](core::Instant limit) {
      events_.stopping(deadline + kLastReplies + kLogFlush - Clock::now());
      return std::min(limit, Clock::now() + kProgressPeriod);
    };

    Runs& runs = assembly_->runs();
    const auto wait_for_work = [&](core::Instant limit) {
      return server.wait_until_empty(limit) && runs.wait_until_idle(limit);
    };

    if (!paused_) server.set_state(net::ServerState::draining);
    while (Clock::now() < drained) controls_.changed_.wait_until(next_report(drained));

    server.set_state(net::ServerState::stopping);
    runs.stop_starting();
    do {
      if (wait_for_work(next_report(deadline))) return true;
    } while (Clock::now() < deadline);

    log::warn("stop_timeout_ms has passed: interrupting {} running requests",
              assembly_->running_requests());
    assembly_->interrupt_work();
    const core::Instant killing = Clock::now() + std::min(runs.longest_grace(), kLongestGrace);
    while (Clock::now() < killing && runs.longest_grace() > core::Duration::zero()) {
      events_.stopping(killing + kLastReplies + kLogFlush - Clock::now());
      runs.wait_until_idle(std::min(killing, Clock::now() + kProgressPeriod));
    }
    runs.kill_programs();
    const core::Instant last = Clock::now() + kLastReplies;
    const bool all_stored = runs.wait_until_idle(last);
    server.wait_until_empty(last);
    const std::size_t running = assembly_->running_requests();
    if (running > 0) log::error("exiting without {} handlers that have not returned", running);
    if (running == 0 && !all_stored) log::error("exiting with runs whose end could not be stored");
    return running == 0 && all_stored;
  }

  // On any I/O thread.
  ServiceStatus status() const {
    const os::Lock lock(mutex_);
    ServiceStatus status = host_status_;
    status.pools = assembly_->pool_stats();
    status.dropped_log_lines = log_file_->dropped_lines();
    status.jobs = assembly_->job_stats();
    status.store = assembly_->store_stats();
    status.certificates = assembly_->certificates().status();
    status.time = Clock::now();
    status.wall_time = std::chrono::system_clock::now();
    return status;
  }

  const Program& program_;
  const ServeOptions& options_;
  Controls& controls_;
  HostEvents& events_;

  config::Settings config_;  // In force, as the config alone has it.
  config::JobCatalog catalog_;
  config::Settings settings_;       // The two together.
  std::set<std::string> warnings_;  // About those, and in the log already.
  std::vector<Listening> listening_;
  std::optional<ConfigWatch> watch_;
  ConfigWatch job_watch_{[this] { return files_of_jobs(); }, kJobFolderPeriod, Clock::now()};
  log::Throttle job_failures_;
  bool paused_ = false;
  core::Instant next_trouble_check_;

  mutable os::Mutex mutex_;
  // The part of each status that this thread knows.
  ServiceStatus host_status_ TIDEPOOL_GUARDED_BY(mutex_){options_.name, Clock::now()};

  std::optional<LogFile> log_file_;
  Monitor monitor_{[this] { return status(); }};
  std::optional<Assembly> assembly_;
};

void serve(const Program& program, const ServeOptions& options, Controls& controls,
           HostEvents& events) {
  Runtime(program, options, controls, events).run();
}

}  // namespace tidepool::service
