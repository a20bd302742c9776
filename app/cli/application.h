#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>

class QApplication;

namespace ql {

/// The QApplication, which the window and plots need for as long as they live.
class Application {
public:
    enum class Screen : uint8_t { Desktop, None };

    /// Throws Error if it needs a display and there is none.
    explicit Application(Screen screen);
    ~Application();
    Application(const Application&) = delete;
    Application& operator=(const Application&) = delete;

private:
    // Qt keeps references to its arguments. It gets only a name, because it would take `--plugin` and the like for its
    // own.
    std::string m_name = "quantloupe";
    int m_count = 1;
    std::array<char*, 2> m_words{m_name.data(), nullptr};
    std::unique_ptr<QApplication> m_application;
};

} // namespace ql
