#pragma once

// The actions of the commands that move data, shared by buffers, images and shared virtual memory.

#include "api/icd/command.hpp"

namespace clsim::icd {

CommandAction makeReadAction(MemoryView source, void* host, Region hostRegion);
CommandAction makeWriteAction(MemoryView target, const void* host, Region hostRegion);
/// Throws ApiError if `target` and `source` overlap.
CommandAction makeCopyAction(MemoryView target, MemoryView source);
/// Throws ApiError unless the offset and size of `target` are multiples of `patternSize`.
CommandAction makeFillAction(MemoryView target, const void* pattern, std::size_t patternSize);
CommandAction makeMigrateAction(std::vector<MemoryView> views, cl_mem_migration_flags flags);

/// Enqueues a command that maps `view`, and returns the host pointer. `memoryHandle` is null for shared
/// virtual memory.
void* submitMap(Submission& submission, cl_command_type type, cl_bool blocking, cl_map_flags flags,
                const MemoryView& view, cl_mem memoryHandle);
void submitUnmap(Submission& submission, cl_command_type type, MemoryView view, const void* pointer,
                 cl_mem memoryHandle);

} // namespace clsim::icd
