#pragma once

#include "engine/core/threads.h"

#include <functional>
#include <utility>

namespace ql {

/// A stable sort for many large items: on every thread, and moving each item once.
template <class T, class Less, class Key>
void sortLarge(std::vector<T>& items, const Less& less, const Key& key) {
    std::vector<size_t> order = sortedOrder(
        items.size(), [&](size_t a, size_t b) { return less(std::invoke(key, items[a]), std::invoke(key, items[b])); });
    for (size_t start = 0; start < order.size(); ++start) {
        if (order[start] == start)
            continue;
        T first = std::move(items[start]);
        size_t place = start;
        for (; order[place] != start; place = std::exchange(order[place], place))
            items[place] = std::move(items[order[place]]);
        items[place] = std::move(first);
        order[place] = place;
    }
}

} // namespace ql
