#pragma once

// Copies bytes together with their initialization state.
//
// Host memory has no shadow, so there the poison pattern is the marker: a word that clsim exported as poison,
// and that comes back unchanged, is still uninitialized.

#include "api/icd/device_allocation.hpp"

#include <span>

namespace clsim::icd {

// The two regions of a copy have the same row count and row size.
void copyToHost(void* host, const Region& hostRegion, const MemoryView& source);
void copyFromHost(const MemoryView& target, const void* host, const Region& hostRegion);
void copyOnDevice(const MemoryView& target, const MemoryView& source);

void fillView(const MemoryView& target, std::span<const std::byte> pattern);
void markViewUninitialized(const MemoryView& view);

/// Writes the poison pattern into the poisoned bytes of `view`, before the host accesses them in place
/// through a mapping.
void exposeToHost(const MemoryView& view);
/// Updates the initialization state of `view` after the host has accessed it in place. If `mayBeWritten` is
/// set, words that no longer contain the poison pattern become initialized.
void reclaimFromHost(const MemoryView& view, bool mayBeWritten);
/// Like reclaimFromHost(), for memory that was mapped through a copy that starts at `hostCopy`.
void copyBackFromHost(const MemoryView& view, const std::byte* hostCopy);

} // namespace clsim::icd
