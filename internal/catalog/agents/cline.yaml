# Cline, which runs without hooks
packages: [cline]
guarded: [.clinerules/hooks/, .cline/hooks/, .cline/plugins/]
