#include "engine/containers/pickle.h"

#include "engine/core/text.h"

#include <unordered_map>

namespace ql {

const PickleValue& PickleValue::at(size_t index) const {
    static const PickleValue none;
    return index < items.size() ? *items[index] : none;
}

/// The opcodes are those of Python's pickletools.
class Pickle::Machine {
public:
    Machine(ByteCursor& cursor, std::deque<PickleValue>& values) : m_cursor(cursor), m_values(values) {}

    const PickleValue* run() {
        constexpr uint8_t kStop = '.';
        for (auto opcode = number<uint8_t>(); opcode != kStop; opcode = number<uint8_t>()) {
            spend(1);
            if (!pushConstant(opcode) && !buildContainer(opcode) && !buildObject(opcode) && !keepBooks(opcode))
                fail(concat("opcode ", opcode, " is not supported"));
        }
        return pop();
    }

private:
    using enum PickleValue::Kind;
    /// Far above a shard's: a tensor takes about 30.
    static constexpr size_t kMaxSteps = 5'000'000;

    template <class T>
    T number() {
        return m_cursor.number<T>();
    }

    [[noreturn]] void fail(std::string_view cause) const {
        m_cursor.fail(concat("its pickle cannot be read at byte ", m_cursor.offset(), ": ", cause));
    }

    /// Copies count too, so that memory stays in proportion to the steps.
    void spend(size_t steps) {
        m_steps += steps;
        if (m_steps > kMaxSteps)
            fail(concat("it is longer than the limit of ", kMaxSteps, " steps"));
    }

    void push(PickleValue value) { m_stack.push_back(&m_values.emplace_back(std::move(value))); }
    /// Only names and keys matter here.
    void pushText(uint64_t length) {
        constexpr uint64_t kLongest = 500;
        m_cursor.require(length, 1, "bytes");
        push({.kind = Text, .text = m_cursor.text(std::min(length, kLongest))});
        m_cursor.skip(length - std::min(length, kLongest));
        spend(std::min(length, kLongest) / 128);
    }

    PickleValue* top() {
        if (m_stack.empty())
            fail("the stack is empty");
        return m_stack.back();
    }

    PickleValue* pop() {
        PickleValue* value = top();
        m_stack.pop_back();
        return value;
    }

    std::vector<const PickleValue*> popItems(size_t count) {
        if (count > m_stack.size())
            fail("the stack is empty");
        std::vector<const PickleValue*> items(m_stack.end() - static_cast<ptrdiff_t>(count), m_stack.end());
        m_stack.resize(m_stack.size() - count);
        return items;
    }

    std::vector<const PickleValue*> popToMark() {
        if (m_marks.empty())
            fail("a mark is missing");
        const size_t count = m_stack.size() - m_marks.back();
        m_marks.pop_back();
        return popItems(count);
    }

    /// Items that are set on an object make it a dict, whatever its class: OrderedDict is not the only one.
    void append(const std::vector<const PickleValue*>& items, bool arePairs) {
        PickleValue& target = *top();
        if (arePairs && target.kind == Call)
            target = {.kind = Dict};
        if (target.kind == (arePairs ? Dict : Sequence))
            target.items.insert(target.items.end(), items.begin(), items.end());
    }

    void pushLong(uint64_t length) {
        const std::string bytes = m_cursor.text(length);
        uint64_t bits = !bytes.empty() && (bytes.back() & 0x80) != 0 ? UINT64_MAX : 0;
        for (size_t i = bytes.size(); i-- > 0;)
            bits = bits << 8 | static_cast<uint8_t>(bytes[i]);
        push({length <= 8 ? Integer : Other, static_cast<int64_t>(bits)});
    }

    bool pushConstant(uint8_t opcode) {
        switch (opcode) {
        case 'N': push({}); break;
        case 0x88:
        case 0x89: push({Integer, opcode == 0x88 ? 1 : 0}); break;
        case 'K': push({Integer, number<uint8_t>()}); break;
        case 'M': push({Integer, number<uint16_t>()}); break;
        case 'J': push({Integer, number<int32_t>()}); break;
        case 0x8a: pushLong(number<uint8_t>()); break;
        case 'G':
            m_cursor.skip(8);
            push({});
            break;
        case 0x8c:
        case 'U':
        case 'C': pushText(number<uint8_t>()); break;
        case 'X':
        case 'T':
        case 'B': pushText(number<uint32_t>()); break;
        case 0x8d:
        case 0x8e:
        case 0x96: pushText(number<uint64_t>()); break;
        default: return false;
        }
        return true;
    }

    bool buildContainer(uint8_t opcode) {
        switch (opcode) {
        case ')':
        case ']':
        case 0x8f: push({Sequence}); break;
        case '}': push({Dict}); break;
        case 0x85:
        case 0x86:
        case 0x87: push({.kind = Sequence, .items = popItems(opcode - 0x84U)}); break;
        case 't':
        case 0x91: push({.kind = Sequence, .items = popToMark()}); break;
        case 'a': append(popItems(1), false); break;
        case 'e':
        case 0x90: append(popToMark(), false); break;
        case 's': append(popItems(2), true); break;
        case 'u': append(popToMark(), true); break;
        default: return false;
        }
        return true;
    }

    void pushName(std::string_view module, std::string_view name) {
        constexpr size_t kLongest = 100;
        push({.kind = Name, .text = concat(module.substr(0, kLongest), ".", name.substr(0, kLongest))});
    }

    void pushCall(const std::vector<const PickleValue*>& operands) {
        spend(operands[1]->items.size() + 1);
        push({.kind = Call, .text = operands[0]->kind == Name ? operands[0]->text : "", .items = operands[1]->items});
    }

    bool buildObject(uint8_t opcode) {
        switch (opcode) {
        case 'c': {
            const std::string module = m_cursor.line();
            pushName(module, m_cursor.line());
            break;
        }
        case 0x93: {
            const auto words = popItems(2);
            pushName(words[0]->text, words[1]->text);
            break;
        }
        case 'R':
        case 0x81: pushCall(popItems(2)); break;
        case 0x92: pushCall(popItems(3)); break;
        case 'b': pop(); break; // the object stays, without its state
        case 'Q':
            spend(top()->items.size());
            push({.kind = Storage, .items = pop()->items});
            break;
        default: return false;
        }
        return true;
    }

    void recall(size_t key) {
        const auto found = m_memo.find(key);
        if (found == m_memo.end())
            fail("it recalls a value that it never stored");
        m_stack.push_back(found->second);
    }

    bool keepBooks(uint8_t opcode) {
        switch (opcode) {
        case 0x80: m_cursor.skip(1); break;
        case 0x95: m_cursor.skip(8); break;
        case '(': m_marks.push_back(m_stack.size()); break;
        case '0': pop(); break;
        case '1': popToMark(); break;
        case 'q': m_memo.insert_or_assign(number<uint8_t>(), top()); break;
        case 'r': m_memo.insert_or_assign(number<uint32_t>(), top()); break;
        case 0x94: m_memo.insert_or_assign(m_memo.size(), top()); break;
        case 'h': recall(number<uint8_t>()); break;
        case 'j': recall(number<uint32_t>()); break;
        default: return false;
        }
        return true;
    }

    ByteCursor& m_cursor;
    std::deque<PickleValue>& m_values;
    std::vector<PickleValue*> m_stack;
    std::vector<size_t> m_marks;
    std::unordered_map<size_t, PickleValue*> m_memo;
    size_t m_steps = 0;
};

Pickle::Pickle(ByteCursor& cursor) : m_root(Machine(cursor, m_values).run()) {}

} // namespace ql
