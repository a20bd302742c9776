#include "engine/containers/zip.h"

#include "engine/containers/byte_cursor.h"
#include "engine/containers/header.h"
#include "engine/core/text.h"

namespace ql {
namespace {

constexpr uint32_t kInZip64 = 0xFFFFFFFF;

void expect(ByteCursor& cursor, std::string_view signature) {
    if (cursor.text(signature.size()) != signature)
        cursor.fail("its zip directory is damaged");
}

/// The number of entries, and where they start.
std::pair<uint64_t, uint64_t> readEnd(const SystemFile& file, const SourceFile& source) {
    constexpr uint64_t kLongestEnd = 22 + 65535;
    constexpr size_t kLocatorBytes = 20;
    const auto cursorAt = [&](uint64_t offset) { return ByteCursor(file, source.name, offset, source.stamp.size); };
    const uint64_t tailStart = source.stamp.size - std::min(source.stamp.size, kLongestEnd + kLocatorBytes);
    const std::string tail = cursorAt(tailStart).text(source.stamp.size - tailStart);
    const size_t end = tail.rfind("PK\x05\x06");
    if (end == std::string::npos)
        throw Error(source.name,
                    "the file is cut short: its zip directory, which comes last, is missing; download it again");
    if (end >= kLocatorBytes && tail.substr(end - kLocatorBytes, 4) == "PK\x06\x07") {
        ByteCursor record = cursorAt(cursorAt(tailStart + end - kLocatorBytes + 8).number<uint64_t>());
        expect(record, "PK\x06\x06");
        record.skip(28);
        const auto count = record.number<uint64_t>();
        record.skip(8);
        return {count, record.number<uint64_t>()};
    }
    ByteCursor record = cursorAt(tailStart + end + 10);
    const auto count = record.number<uint16_t>();
    record.skip(4);
    return {count, record.number<uint32_t>()};
}

/// The ZIP64 field lists only those of `values` that did not fit.
void readExtraFields(ByteCursor& cursor, uint64_t length, std::initializer_list<uint64_t*> values) {
    const uint64_t end = cursor.offset() + length;
    while (cursor.offset() + 4 <= end) {
        const auto id = cursor.number<uint16_t>();
        const auto size = cursor.number<uint16_t>();
        const uint64_t next = cursor.offset() + size;
        for (uint64_t* value : values) {
            if (id == 1 && *value == kInZip64)
                *value = cursor.number<uint64_t>();
        }
        cursor.skip(next - cursor.offset());
    }
    cursor.skip(end - cursor.offset());
}

} // namespace

ZipDirectory::ZipDirectory(const SystemFile& file, const SourceFile& source) : m_file(file), m_source(source) {
    const auto [count, start] = readEnd(file, source);
    ByteCursor cursor(file, source.name, start, source.stamp.size);
    cursor.require(count, 46, "zip entries");
    if (count > kMaxTensorsInFile)
        cursor.fail(concat("it has more zip entries than the limit of ", kMaxTensorsInFile));
    for (uint64_t i = 0; i < count; ++i) {
        Entry entry;
        expect(cursor, "PK\x01\x02");
        cursor.skip(6);
        entry.isCompressed = cursor.number<uint16_t>() != 0;
        cursor.skip(8);
        uint64_t compressedSize = cursor.number<uint32_t>();
        entry.size = cursor.number<uint32_t>();
        const auto [nameLength, extraLength, commentLength] = cursor.number<std::array<uint16_t, 3>>();
        cursor.skip(8);
        entry.localHeader = cursor.number<uint32_t>();
        std::string name = cursor.text(nameLength);
        readExtraFields(cursor, extraLength, {&entry.size, &compressedSize, &entry.localHeader});
        cursor.skip(commentLength);
        m_entries.emplace(std::move(name), entry);
        if (cursor.offset() - start > kMaxHeaderBytes)
            cursor.fail(concat("its zip directory is larger than the limit of ", humanBytes(kMaxHeaderBytes)));
    }
}

uint64_t ZipDirectory::dataOffset(const Entry& entry) const {
    ByteCursor cursor(m_file, m_source.name, entry.localHeader, m_source.stamp.size);
    if (entry.isCompressed)
        cursor.fail("its entries are compressed, which torch never does; if it is an archive of a model, unpack it");
    expect(cursor, "PK\x03\x04");
    cursor.skip(22);
    // These lengths differ from the directory's: torch pads here to align the data.
    const auto [nameLength, extraLength] = cursor.number<std::array<uint16_t, 2>>();
    cursor.skip(uint64_t{nameLength} + extraLength);
    cursor.require(entry.size, 1, "bytes");
    return cursor.offset();
}

} // namespace ql
