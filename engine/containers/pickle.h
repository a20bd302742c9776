#pragma once

#include "engine/containers/byte_cursor.h"

#include <deque>

namespace ql {

/// A value of a pickle, as inert data. Values may refer to each other in cycles.
struct PickleValue {
    enum class Kind : uint8_t {
        Other, ///< None, a float, a huge integer
        Integer,
        Text,
        Sequence, ///< `items`
        Dict,     ///< `items` are keys and values in turn
        Name,     ///< `text` is "module.name"; nothing is imported
        Call,     ///< `text` is what would have been called with `items`; it never is
        Storage,  ///< `items` are a persistent id
    };

    Kind kind = Kind::Other;
    int64_t integer = 0;
    std::string text;
    std::vector<const PickleValue*> items;

    /// An Other if there is no such item.
    [[nodiscard]] const PickleValue& at(size_t index) const;
};

/// Reads one pickle of protocol 2 to 5 from `cursor`, and runs nothing. Throws Error.
class Pickle {
public:
    explicit Pickle(ByteCursor& cursor);

    [[nodiscard]] const PickleValue& root() const { return *m_root; }
    [[nodiscard]] const std::deque<PickleValue>& values() const { return m_values; }

private:
    class Machine;

    std::deque<PickleValue> m_values;
    const PickleValue* m_root = nullptr;
};

} // namespace ql
