#include "companion/launcher.h"

#include "base/hash.h"
#include "base/text.h"

#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { NEWS_WAIT_MS = 250 };

static int open_socket(const char *name, bool listens) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    text_copy(address.sun_path + 1, sizeof address.sun_path - 1, name);
    const struct sockaddr *generic = (const struct sockaddr *)&address;
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0) return -1;
    if (listens ? bind(fd, generic, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0
                : connect(fd, generic, sizeof address) == 0)
        return fd;
    close(fd);
    return -1;
}

int launcher_listen(void) {
    char name[48];
    snprintf(name, sizeof name, "thrashcam-%016" PRIx64, random_seed());
    int fd = open_socket(name, true);
    if (fd >= 0) setenv(LAUNCHER_VARIABLE, name, 1);
    return fd;
}

int launcher_connect(void) {
    const char *name = getenv(LAUNCHER_VARIABLE);
    return name ? open_socket(name, false) : -1;
}

bool launcher_wait_status(int fd, int64_t pid, int *wait_status) {
    struct launcher_news news = {0};
    if (fd < 0 || poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, NEWS_WAIT_MS) != 1) return false;
    if (recv(fd, &news, sizeof news, 0) != (ssize_t)sizeof news || news.pid != pid) return false;
    *wait_status = news.wait_status;
    return true;
}
