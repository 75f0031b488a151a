//! Bounded expansion of a sequence of alternatives.

/// The choices of one alternative from each of `slots`, starting with every slot's first. Slots
/// branch in order until there would be more than `max_count` paths. The cost is linear in the
/// size of the result. No slot may be empty.
pub fn enumerate_paths<T>(slots: &[Vec<T>], max_count: usize) -> Vec<Vec<&T>> {
    let mut path_count = 1;
    let mut radices = Vec::with_capacity(slots.len());
    for slot in slots {
        let radix = slot.len().min(max_count / path_count);
        radices.push((path_count, radix));
        path_count *= radix;
    }
    let build_path = |index: usize| {
        slots
            .iter()
            .zip(&radices)
            .map(|(slot, (stride, radix))| &slot[index / stride % radix])
            .collect()
    };
    (0..path_count).map(build_path).collect()
}

/// Removes repeated items, keeping the first of each.
pub fn remove_duplicates<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut unique = Vec::new();
    for item in items {
        if !unique.contains(&item) {
            unique.push(item);
        }
    }
    unique
}

#[cfg(test)]
mod tests {
    #[test]
    fn later_slots_stop_branching_at_the_limit() {
        let slots = [vec!['a', 'b'], vec!['c'], vec!['d', 'e', 'f'], vec!['g', 'h']];
        let paths = super::enumerate_paths(&slots, 5);
        let paths: Vec<String> = paths.into_iter().map(String::from_iter).collect();
        assert_eq!(paths, ["acdg", "bcdg", "aceg", "bceg"]);
    }
}
