#include "service/host/windows/crash_report.h"

#include <windows.h>

#include <atomic>
#include <csignal>
#include <exception>
#include <sstream>

namespace tidepool::service {
namespace {

std::atomic<void (*)(const std::string&)> reporter = nullptr;
LPTOP_LEVEL_EXCEPTION_FILTER previous_filter = nullptr;

// The report may itself crash, and other threads may follow the first.
void report_once(const std::string& cause) {
  if (const auto report = reporter.exchange(nullptr)) report(cause);
}

std::string cause_of_abort() {
  try {
    if (const auto thrown = std::current_exception()) std::rethrow_exception(thrown);
    return "the program aborted";
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an unknown exception";
  }
}

void on_abort(int /*signal*/) { report_once(cause_of_abort()); }

LONG WINAPI on_unhandled(EXCEPTION_POINTERS* fault) {
  // C++ exceptions come here too, under codes of the compiler's own, on their way to an abort.
  const EXCEPTION_RECORD& record = *fault->ExceptionRecord;
  if ((record.ExceptionCode & APPLICATION_ERROR_MASK) == 0) {
    std::ostringstream cause;
    cause << "it crashed with exception 0x" << std::hex << record.ExceptionCode << " at "
          << record.ExceptionAddress;
    report_once(cause.str());
  }
  return previous_filter ? previous_filter(fault) : EXCEPTION_CONTINUE_SEARCH;
}

}  // namespace

// Not std::set_terminate, which in MSVC's runtime covers only the thread that calls it.
void report_crashes_to(void (*report)(const std::string& cause)) {
  reporter = report;
  std::signal(SIGABRT, &on_abort);
  previous_filter = SetUnhandledExceptionFilter(&on_unhandled);
}

}  // namespace tidepool::service
