#pragma once

#include "tests/support/helpers.h"

#include <QProcess>

// The built program, with no display.
namespace ql::test {

struct Outcome {
    int status = 0;
    std::string out;
    std::string err;
};

/// It starts at once. `shellPrefix` goes in front of the program's name.
class Program : public QProcess {
public:
    Program(const Sandbox& box, const QString& command, const QString& shellPrefix = {}) {
        setWorkingDirectory(asQString(box / ""));
        start("sh",
              {"-c", "unset DISPLAY WAYLAND_DISPLAY QT_QPA_PLATFORM; " + shellPrefix + " '" PROGRAM "' " + command});
    }

    Outcome finish() {
        waitForFinished(-1);
        return {exitCode(), readAllStandardOutput().toStdString(), readAllStandardError().toStdString()};
    }
};

inline Outcome run(const Sandbox& box, const QString& command, const QString& shellPrefix = {}) {
    return Program(box, command, shellPrefix).finish();
}

class DemoBox : public Sandbox {
public:
    DemoBox() { fs::copy(demo(""), *this / "", fs::copy_options::recursive); }
};

} // namespace ql::test
