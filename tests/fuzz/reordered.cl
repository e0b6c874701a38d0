// Accesses that a schedule can interleave, and a compiler can move.
kernel void pass(global int *cells) {
  size_t i = get_global_id(0);
  cells[i] = 1;
  cells[4 + i] = cells[i ^ 1];
  barrier(CLK_GLOBAL_MEM_FENCE);
  for (int round = 0; round < 2; ++round)
    atomic_add(cells, cells[7 - i]);
}
