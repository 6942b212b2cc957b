#include "core/os/process.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <utility>

#include "core/os/handle_win32.h"
#include "core/os/process_interrupt_win32.h"
#include "core/os/process_pipe_win32.h"
#include "core/os/process_text_win32.h"
#include "core/text.h"
// After windows.h, which it needs.
#include <psapi.h>

namespace tidepool::os {
namespace {

// PROC_THREAD_ATTRIBUTE_JOB_LIST, which MinGW's headers lack.
constexpr DWORD_PTR kJobListAttribute = 0x2000D;

// Its members die with its last handle, so also if this process crashes. A member that crashes
// exits at once, with no dialog to wait on.
Handle create_job(std::size_t max_memory_bytes) {
  Handle job(CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION;
  if (max_memory_bytes != 0) limits.BasicLimitInformation.LimitFlags |= JOB_OBJECT_LIMIT_JOB_MEMORY;
  limits.JobMemoryLimit = max_memory_bytes;
  if (!job || !SetInformationJobObject(job.get(), JobObjectExtendedLimitInformation, &limits,
                                       sizeof limits)) {
    throw win32_error("cannot create a job object");
  }
  return job;
}

// Where Windows says that it has refused the job memory.
Handle create_port_for(HANDLE job) {
  Handle port(CreateIoCompletionPort(INVALID_HANDLE_VALUE, nullptr, 0, 1));
  JOBOBJECT_ASSOCIATE_COMPLETION_PORT link{nullptr, port.get()};
  if (!port || !SetInformationJobObject(job, JobObjectAssociateCompletionPortInformation, &link,
                                        sizeof link)) {
    throw win32_error("cannot watch a job object");
  }
  return port;
}

JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts_of(HANDLE job) {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION accounts{};
  QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &accounts, sizeof accounts,
                            nullptr);
  return accounts;
}

std::size_t resident_bytes(HANDLE job) {
  struct {
    DWORD assigned, listed;
    std::array<ULONG_PTR, 256> ids;
  } list{};
  QueryInformationJobObject(job, JobObjectBasicProcessIdList, &list, sizeof list, nullptr);
  std::size_t total = 0;
  for (const ULONG_PTR id : std::span(list.ids.data(), list.listed)) {
    const Handle member(
        OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, static_cast<DWORD>(id)));
    PROCESS_MEMORY_COUNTERS memory{};
    if (member) K32GetProcessMemoryInfo(member.get(), &memory, sizeof memory);
    total += std::min(memory.WorkingSetSize, memory.PagefileUsage);  // Leaves out shared pages.
  }
  return total;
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
    check(UpdateProcThreadAttribute(get(), 0, attribute, static_cast<void*>(handles.data()),
                                    handles.size_bytes(), nullptr, nullptr));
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

  // A process that ignores Ctrl+C hands that on to those that it starts.
  SetConsoleCtrlHandler(nullptr, FALSE);

  // A hidden console of its own keeps the server's Ctrl+C from reaching it, and its own from
  // reaching any other tree.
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
  explicit Native(const ProcessOptions& options)
      : max_memory_bytes(options.max_memory_bytes),
        in(options.channel ? PIPE_ACCESS_DUPLEX : PIPE_ACCESS_OUTBOUND),
        job(create_job(max_memory_bytes)),
        port(max_memory_bytes != 0 ? create_port_for(job.get()) : nullptr) {
    if (!interrupted) throw win32_error("cannot create an event");
  }

  void advance_input() {
    if (writer.is_writing() || !input_ends) return;
    writer.close();
    channel.close();
    in.own_end.reset();
  }

  const std::size_t max_memory_bytes;
  ChildPipe in, out_pipe{PIPE_ACCESS_INBOUND}, err_pipe{PIPE_ACCESS_INBOUND};
  PipeWriter writer{in};
  PipeReader channel{in}, out{out_pipe}, err{err_pipe};
  Handle job, port, process;
  Handle interrupted{CreateEventW(nullptr, TRUE, FALSE, nullptr)};  // Set until it is passed on.
  bool input_ends = false;
  bool refused_memory = false;
  DWORD noted_members = 0;  // A launcher or a console host makes it more than one.
  core::Instant ends = core::Instant::max();  // Set once the program has exited.
};

Process::Process(const ProcessOptions& options) : native_(std::make_unique<Native>(options)) {
  Native& self = *native_;
  self.process = start(
      options, self.job.get(),
      {self.in.child_end.get(), self.out_pipe.child_end.get(), self.err_pipe.child_end.get()});
  for (ChildPipe* pipe : {&self.in, &self.out_pipe, &self.err_pipe}) pipe->child_end.reset();
  if (!options.channel) self.channel.close();
}

Process::~Process() {
  kill();
  WaitForSingleObject(native_->process.get(), INFINITE);
}

std::optional<ProcessExit> Process::exchange(core::Instant deadline, ProcessOutput& output,
                                             Channel channel) {
  Native& self = *native_;
  const std::array watched = {self.channel.listen(), self.writer.event(),    self.out.listen(),
                              self.err.listen(),     self.interrupted.get(), self.process.get()};
  const bool had_exited = self.ends != core::Instant::max();
  const auto awaited = std::span<const HANDLE>(watched)
                           .first(watched.size() - (had_exited ? 1 : 0))
                           .subspan(channel == Channel::heeded ? 0 : 1);
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(std::min(deadline, self.ends) -
                                                                 core::Clock::now());
  if (WaitForMultipleObjects(
          static_cast<DWORD>(awaited.size()), awaited.data(), FALSE,
          static_cast<DWORD>(std::clamp<long long>(left.count(), 0, INFINITE))) == WAIT_FAILED) {
    throw win32_error("cannot wait for a process");
  }

  if (!had_exited && WaitForSingleObject(self.process.get(), 0) == WAIT_OBJECT_0) {
    self.ends = core::Clock::now() + kOutputGrace;
  }
  if (WaitForSingleObject(self.interrupted.get(), 0) == WAIT_OBJECT_0) {
    ResetEvent(self.interrupted.get());
    send_ctrl_c(self.process.get());
  }
  self.advance_input();
  self.channel.advance(output.channel);
  self.out.advance(output.out);
  self.err.advance(output.err);

  if (self.ends == core::Instant::max()) return std::nullopt;
  const bool more_may_come = self.out.is_open() || self.err.is_open();
  if (more_may_come && core::Clock::now() < self.ends) return std::nullopt;
  DWORD code = 0;
  if (!GetExitCodeProcess(self.process.get(), &code)) {
    throw win32_error("cannot read the program's exit code");
  }
  kill();
  drain(output);
  return ProcessExit{code};
}

void Process::drain(ProcessOutput& output) {
  native_->out.drain(output.out);
  native_->err.drain(output.err);
  native_->channel.drain(output.channel);
  native_->advance_input();
}

bool Process::wants_input() const { return native_->writer.is_idle(); }

void Process::send(std::string input) { native_->writer.start(std::move(input)); }

void Process::end_input() {
  native_->input_ends = true;
  native_->advance_input();
}

bool Process::has_unread_input() { return native_->writer.is_writing() || !wants_input(); }

void Process::interrupt() const { SetEvent(native_->interrupted.get()); }

void Process::kill() const { TerminateJobObject(native_->job.get(), ERROR_PROCESS_ABORTED); }

double Process::cpu_seconds() const {
  const auto used = accounts_of(native_->job.get());
  return static_cast<double>(used.TotalUserTime.QuadPart + used.TotalKernelTime.QuadPart) / 1e7;
}

void Process::note_members() {
  native_->noted_members = accounts_of(native_->job.get()).ActiveProcesses;
}

// Nothing that a member starts can leave the job object.
bool Process::has_new_member() {
  const DWORD before = native_->noted_members;
  note_members();
  return native_->noted_members > before;
}

// Windows does not promise to deliver its message, and Wine does not enforce the limit.
bool Process::exceeds_memory() {
  Native& self = *native_;
  if (!self.port) return false;
  DWORD message = 0;
  ULONG_PTR key = 0;
  OVERLAPPED* subject = nullptr;
  while (GetQueuedCompletionStatus(self.port.get(), &message, &key, &subject, 0)) {
    if (message == JOB_OBJECT_MSG_JOB_MEMORY_LIMIT) self.refused_memory = true;
  }
  return self.refused_memory || resident_bytes(self.job.get()) > self.max_memory_bytes;
}

bool is_shortage(const std::error_code& error) {
  constexpr std::array<int, 8> kCodes = {ERROR_TOO_MANY_OPEN_FILES, ERROR_NOT_ENOUGH_MEMORY,
                                         ERROR_OUTOFMEMORY,         ERROR_NO_PROC_SLOTS,
                                         ERROR_MAX_THRDS_REACHED,   ERROR_NO_SYSTEM_RESOURCES,
                                         ERROR_COMMITMENT_LIMIT,    ERROR_NOT_ENOUGH_QUOTA};
  if (error.category() == std::system_category())
    return std::ranges::count(kCodes, error.value()) > 0;
  return error == std::errc::too_many_files_open || error == std::errc::not_enough_memory ||
         error == std::errc::resource_unavailable_try_again;
}

// A program gets a console, standard handles and a job object of its own, and leaves no zombie.
void prepare_to_start_programs() {}

}  // namespace tidepool::os
