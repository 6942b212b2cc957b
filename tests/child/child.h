#pragma once

#include <string>
#include <vector>

// A program for tests to run as a job. Its first argument says how it behaves.
namespace child {

int run(const std::vector<std::string>& arguments);

// What differs between systems. Text is UTF-8.
long long start_sleeping_copy(const std::string& label);  // It shares the standard handles.
bool is_alive(long long pid);
bool has_low_priority();
bool has_handle(long long number);
int parent_handles();
std::string variable(const std::string& name);
void burn_in_copy(const std::string& milliseconds);
[[noreturn]] void crash();

}  // namespace child
