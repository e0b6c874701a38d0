#pragma once

// Finds the memory cells of an AccessLog whose access order the memory model must decide.

#include "simulator/reordering/access_log.hpp"

#include <optional>
#include <vector>

namespace clsim {

/// Returns, for each cell, whether it has unordered conflicting accesses or a reordered one. Returns nullopt
/// if such a cell cannot be represented in a graph: it is in an image, is part of an asynchronous copy, is
/// wider than 8 bytes, or overlaps another cell.
std::optional<std::vector<bool>> findConflictingCells(const AccessLog& log);

/// Whether the memory model could allow an outcome that no interleaving gives. It cannot if each work-item
/// accesses at most one conflicting cell, since each cell is coherent.
bool mayExposeReordering(const AccessLog& log, const std::vector<bool>& conflicting);

} // namespace clsim
