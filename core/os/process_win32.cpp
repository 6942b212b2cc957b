#include "core/os/process.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "core/os/handle_win32.h"
#include "core/os/process_pipe_win32.h"
#include "core/os/process_text_win32.h"
#include "core/text.h"

namespace tidepool::os {
namespace {

// PROC_THREAD_ATTRIBUTE_JOB_LIST, which MinGW's headers lack.
constexpr DWORD_PTR kJobListAttribute = 0x2000D;

// Its members die with its last handle, so also if this process crashes. A member that crashes
// exits at once, with no dialog to wait on.
Handle create_job() {
  Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (!job || !SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                       sizeof limits)) {
    throw win32_error("cannot create a job object");
  }
  return job;
}

class AttributeList {
 public:
  explicit AttributeList(DWORD count) {
    SIZE_T size = 0;
    InitializeProcThreadAttributeList(nullptr, count, 0, &size);
    storage_.resize(size);
    check(InitializeProcThreadAttributeList(get(), count, 0, &size));
  }
  AttributeList(const AttributeList&) = delete;
  AttributeList& operator=(const AttributeList&) = delete;
  ~AttributeList() { DeleteProcThreadAttributeList(get()); }

  // The handles must outlive this.
  void set(DWORD_PTR attribute, std::span<HANDLE> handles) {
    check(UpdateProcThreadAttribute(get(), 0, attribute, handles.data(), handles.size_bytes(),
                                    nullptr, nullptr));
  }

  LPPROC_THREAD_ATTRIBUTE_LIST get() {
    return reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage_.data());
  }

 private:
  static void check(BOOL succeeded) {
    if (!succeeded) throw win32_error("cannot prepare a process");
  }

  std::vector<std::byte> storage_;
};

// The process is born inside the job, so nothing that it starts can be missed.
Handle start(const ProcessOptions& options, HANDLE job, std::array<HANDLE, 3> standard) {
  AttributeList attributes(2);
  attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, standard);
  attributes.set(kJobListAttribute, {&job, 1});

  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = standard[0];
  startup.StartupInfo.hStdOutput = standard[1];
  startup.StartupInfo.hStdError = standard[2];
  startup.lpAttributeList = attributes.get();

  // A hidden console of its own keeps the server's Ctrl+C from reaching it.
  const DWORD flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | CREATE_NO_WINDOW |
                      CREATE_SUSPENDED;
  std::wstring line = command_line(options);
  std::wstring environment = environment_block(options);
  PROCESS_INFORMATION started{};
  if (!CreateProcessW(options.program.c_str(), line.data(), nullptr, nullptr, TRUE, flags,
                      environment.data(), options.cwd.empty() ? nullptr : options.cwd.c_str(),
                      &startup.StartupInfo, &started)) {
    const DWORD error = GetLastError();
    throw win32_error("cannot start " + core::to_utf8(options.program), error);
  }
  const Handle thread(started.hThread);
  // Not a creation flag, which Wine ignores. What it starts inherits this class.
  if (options.low_priority) SetPriorityClass(started.hProcess, BELOW_NORMAL_PRIORITY_CLASS);
  ResumeThread(thread.get());
  return Handle(started.hProcess);
}

}  // namespace

struct Process::Native {
  InputPipe in;
  OutputPipe out, err;
  Handle job = create_job();
  Handle process;
};

Process::Process(const ProcessOptions& options, std::string_view input)
    : native_(std::make_unique<Native>()) {
  Native& self = *native_;
  self.process = start(options, self.job.get(),
                       {self.in.child_end(), self.out.child_end(), self.err.child_end()});
  self.in.start(input);
  self.out.start();
  self.err.start();
}

Process::~Process() {
  kill();
  WaitForSingleObject(native_->process.get(), INFINITE);
}

std::optional<ProcessExit> Process::exchange(core::Instant deadline, ProcessOutput& output) {
  Native& self = *native_;
  const std::array watched = {self.process.get(), self.in.event(), self.out.event(),
                              self.err.event()};
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - core::Clock::now());
  const DWORD first =
      WaitForMultipleObjects(static_cast<DWORD>(watched.size()), watched.data(), FALSE,
                             static_cast<DWORD>(std::clamp<long long>(left.count(), 0, INFINITE)));
  if (first == WAIT_FAILED) throw win32_error("cannot wait for a process");

  if (first == WAIT_OBJECT_0) {
    DWORD code = 0;
    if (!GetExitCodeProcess(self.process.get(), &code)) {
      throw win32_error("cannot read the program's exit code");
    }
    kill();
    self.out.drain(output.out);
    self.err.drain(output.err);
    return ProcessExit{code};
  }
  self.in.advance();
  self.out.advance(output.out);
  self.err.advance(output.err);
  return std::nullopt;
}

void Process::kill() const { TerminateJobObject(native_->job.get(), ERROR_PROCESS_ABORTED); }

double Process::cpu_seconds() const {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION used{};
  QueryInformationJobObject(native_->job.get(), JobObjectBasicAccountingInformation, &used,
                            sizeof used, nullptr);
  return static_cast<double>(used.TotalUserTime.QuadPart + used.TotalKernelTime.QuadPart) / 1e7;
}

}  // namespace tidepool::os
