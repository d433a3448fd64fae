/* Makes a runnable model of an AWNN .param file whose weights are not to be had. */
#include "awnn.h"

int main(int argc, char **argv)
{
    if (argc != 3 || !g_str_has_suffix(argv[1], ".param")) {
        g_printerr("Usage: %s MODEL.param FOLDER\n"
                   "Writes a copy of MODEL.param and a MODEL.bin of random weights into FOLDER.\n",
                   argv[0]);
        return 2;
    }

    g_autoptr(GError) error = NULL;
    g_autofree char *path = test_awnn_write_model(argv[1], argv[2], &error);
    if (!path) {
        g_printerr("%s\n", error->message);
        return 1;
    }
    g_print("%s\n", path);
    return 0;
}
