#include "app/cli/application.h"

#include "app/cli/terminal.h"
#include "engine/core/error.h"
#include "engine/core/system.h"

#include <QApplication>

namespace ql {
namespace {

/// The archive brings its own fontconfig, and a font for servers that have none.
void useBundledFonts() {
    const std::filesystem::path config = programFolder() / "../lib/quantloupe/fonts/fonts.conf";
    if (std::error_code ignored;
        std::filesystem::exists(config, ignored) && qEnvironmentVariableIsEmpty("FONTCONFIG_FILE"))
        qputenv("FONTCONFIG_FILE", config.c_str());
}

void goWithoutDisplay() {
    qputenv("QT_QPA_PLATFORM", "offscreen");
    qunsetenv("QT_QPA_PLATFORMTHEME"); // a desktop's theme may want its display
    qInstallMessageHandler([](QtMsgType type, const QMessageLogContext& /*context*/, const QString& message) {
        if (type != QtWarningMsg) // Qt warns of the desktop session that a server lacks
            printProblem(message.toStdString());
    });
}

} // namespace

Application::Application(Screen screen) {
    if (screen == Screen::None)
        goWithoutDisplay();
    // Qt aborts if it finds no display.
    if (std::ranges::all_of(std::array{"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"}, qEnvironmentVariableIsEmpty))
        throw Error("there is no display for the window. The commands need none; see quantloupe --help");
    useBundledFonts();
    m_application = std::make_unique<QApplication>(m_count, m_words.data());
}

Application::~Application() = default;

} // namespace ql
