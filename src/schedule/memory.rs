//! How much memory there is, and how much is in use.

use std::fs;

/// For a system that does not say what it has.
const ASSUMED_TOTAL: u64 = 8 << 30;

/// Half of the machine's memory, or of its container's, in bytes.
pub fn default_memory() -> usize {
    let number_after = |path, prefix| -> Option<u64> {
        fs::read_to_string(path).ok()?.strip_prefix(prefix)?.split_whitespace().next()?.parse().ok()
    };
    let machine = number_after("/proc/meminfo", "MemTotal:").map_or(ASSUMED_TOTAL, |kibibytes| kibibytes << 10);
    let container = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];
    let total = container.into_iter().filter_map(|path| number_after(path, "")).fold(machine, u64::min);
    usize::try_from(total / 2).unwrap_or(usize::MAX / 2)
}

/// The bytes that this process holds, or 0 where the system does not say.
pub(super) fn in_use() -> usize {
    memory_stats::memory_stats().map_or(0, |usage| usage.physical_mem)
}
