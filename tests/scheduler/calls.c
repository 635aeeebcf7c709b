// Reads the name of a case, makes its calls, and prints their result and how many milliseconds they took.
// Whatever a case waits for, a second thread brings about after an hour.
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <unistd.h>

// NOLINTBEGIN(readability-identifier-naming)
int __poll_chk(struct pollfd* descriptors, nfds_t count, int milliseconds, size_t room);
ssize_t __read_chk(int descriptor, void* buffer, size_t size, size_t room);
ssize_t __recv_chk(int socket, void* buffer, size_t size, size_t room, int flags);
// NOLINTEND(readability-identifier-naming)

enum { hour = 3600, minute_ms = 60000 };

static char name[64];
static long result;
static char bytes[8];
static int pair[2];
static int pipe_ends[2];
static int counter;
static int set;
static int file;
static char* heap;
static int word;
static sem_t semaphore;
static pthread_t helper;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static const struct timespec minute = {.tv_sec = 60};

#define CASE(text, value) \
  if (strcmp(name, text) == 0) result = (value)

static struct timespec in_a_minute(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  time.tv_sec += minute.tv_sec;
  return time;
}

static long milliseconds(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return (time.tv_sec * 1000) + (time.tv_nsec / 1000000);
}

static void sleep_an_hour(void) { sleep(hour); }

static void* hold_for_an_hour(void* unused) {
  pthread_mutex_lock(&mutex);
  pthread_rwlock_wrlock(&rwlock);
  pthread_once(&once, sleep_an_hour);
  pthread_rwlock_unlock(&rwlock);
  pthread_mutex_unlock(&mutex);
  sem_post(&semaphore);
  word = 1;
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
  (strcmp(name, "pthread_cond_broadcast") == 0 ? pthread_cond_broadcast : pthread_cond_signal)(&condition);
  if (write(pair[1], "abc", 3) < 0) return unused;
  pthread_exit(&word);
}

static long error_of(long returned) { return returned < 0 ? -errno : returned; }

static void time_cases(void) {
  const struct timespec wall = in_a_minute(CLOCK_REALTIME);
  struct timeval now;
  CASE("clock_gettime", milliseconds(CLOCK_REALTIME) / 1000);
  CASE("gettimeofday", (gettimeofday(&now, NULL), now.tv_sec));
  CASE("time", time(NULL));
  CASE("SYS_clock_gettime", (syscall(SYS_clock_gettime, CLOCK_REALTIME, &now), now.tv_sec));
  CASE("uptime", milliseconds(CLOCK_MONOTONIC));
  CASE("sleep", sleep(60));
  CASE("usleep", usleep(60000000));
  CASE("nanosleep", nanosleep(&minute, NULL));
  CASE("clock_nanosleep", clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &wall, NULL));
  while (strcmp(name, "busy clock") == 0 && time(NULL) <= wall.tv_sec - 60) result = 1;
  while (strcmp(name, "sched_yield") == 0 && time(NULL) <= wall.tv_sec - 60) result = 1 + sched_yield();
}

static void lock_cases(void) {
  const struct timespec wall = in_a_minute(CLOCK_REALTIME);
  const struct timespec steady = in_a_minute(CLOCK_MONOTONIC);
  void* ended_with = NULL;
  CASE("pthread_join", (pthread_join(helper, &ended_with), ended_with == &word));
  CASE("pthread_setname_np", pthread_setname_np(helper, "helper"));
  CASE("pthread_once", pthread_once(&once, abort));
  CASE("pthread_mutex_lock", pthread_mutex_lock(&mutex));
  CASE("pthread_mutex_timedlock", -pthread_mutex_timedlock(&mutex, &wall));
  CASE("pthread_mutex_clocklock", -pthread_mutex_clocklock(&mutex, CLOCK_MONOTONIC, &steady));
  CASE("pthread_rwlock_rdlock", pthread_rwlock_rdlock(&rwlock));
  CASE("pthread_rwlock_wrlock", pthread_rwlock_wrlock(&rwlock));
  CASE("sem_wait", sem_wait(&semaphore));
  CASE("sem_timedwait", error_of(sem_timedwait(&semaphore, &wall)));
  CASE("sem_clockwait", error_of(sem_clockwait(&semaphore, CLOCK_MONOTONIC, &steady)));
  CASE("futex", syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL));
  CASE("futex timeout", error_of(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &minute)));
  CASE("futex deadline", error_of(syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, 0, &steady)));
  CASE("futex changed", error_of(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 7, NULL)));

  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  pthread_condattr_t attributes;
  pthread_cond_t monotonic;
  pthread_condattr_init(&attributes);
  pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
  pthread_cond_init(&monotonic, &attributes);
  pthread_mutex_lock(&own);
  CASE("pthread_cond_wait", pthread_cond_wait(&condition, &own));
  CASE("pthread_cond_broadcast", pthread_cond_wait(&condition, &own));
  CASE("pthread_cond_timedwait", -pthread_cond_timedwait(&condition, &own, &wall));
  CASE("pthread_cond_clockwait", -pthread_cond_clockwait(&condition, &own, CLOCK_MONOTONIC, &steady));
  CASE("pthread_cond_init", -pthread_cond_timedwait(&monotonic, &own, &steady));
  pthread_mutex_unlock(&own);
  pthread_cond_destroy(&monotonic);
}

static int impatient(int socket) {
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &(struct timeval){.tv_sec = 60}, sizeof(struct timeval));
  return socket;
}

static int listener(void) {
  const int socket_number = socket(AF_UNIX, SOCK_STREAM, 0);
  const struct sockaddr any = {.sa_family = AF_UNIX};
  const int failed = bind(socket_number, &any, sizeof any.sa_family) | listen(socket_number, 1);
  return failed != 0 ? -1 : impatient(socket_number);
}

static void descriptor_cases(void) {
  struct pollfd wanted = {.fd = pair[0], .events = POLLIN};
  struct epoll_event event;
  struct iovec room = {bytes, sizeof bytes};
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(pair[0], &readable);
  CASE("poll", poll(&wanted, 1, -1));
  CASE("poll timeout", poll(&wanted, 1, minute_ms));
  CASE("__poll_chk", __poll_chk(&wanted, 1, -1, sizeof wanted));
  CASE("ppoll", ppoll(&wanted, 1, &minute, NULL));
  CASE("select", select(pair[0] + 1, &readable, NULL, NULL, NULL));
  CASE("select timeout", select(pair[0] + 1, &readable, NULL, NULL, &(struct timeval){.tv_sec = 60}));
  CASE("epoll_wait", (epoll_wait(set, &event, 1, -1), event.data.u32));
  CASE("epoll_pwait", epoll_pwait(set, &event, 1, minute_ms, NULL));
  CASE("read", read(pair[0], bytes, sizeof bytes));
  CASE("__read_chk", __read_chk(pair[0], bytes, sizeof bytes, sizeof bytes));
  CASE("readv", readv(pair[0], &room, 1));
  CASE("recv", recv(pair[0], bytes, sizeof bytes, 0));
  CASE("recv at once", error_of(recv(pair[0], bytes, sizeof bytes, MSG_DONTWAIT)));
  CASE("recv timeout", error_of(recv(impatient(pair[0]), bytes, sizeof bytes, 0)));
  CASE("__recv_chk", __recv_chk(pair[0], bytes, sizeof bytes, sizeof bytes, 0));
  CASE("recvfrom", recvfrom(pair[0], bytes, sizeof bytes, 0, NULL, NULL));
  CASE("recvmsg", recvmsg(pair[0], &(struct msghdr){.msg_iov = &room, .msg_iovlen = 1}, 0));
  CASE("accept", error_of(accept(listener(), NULL, NULL)));
  CASE("unread bytes", read(pipe_ends[0], bytes, sizeof bytes));
  CASE("eventfd", (eventfd_read(counter, (eventfd_t*)bytes), (unsigned char)bytes[0]));
  CASE("file position", lseek(file, 1, SEEK_CUR));
  CASE("madvise", (unsigned char)heap[0]);
}

static long first_word(ssize_t size) {
  long drawn = 0;
  memcpy(&drawn, bytes, sizeof drawn);
  return size < 0 ? 0 : drawn;
}

static int connected(int port) {
  const int socket_number = socket(AF_INET, SOCK_STREAM, 0);
  const struct sockaddr_in address = {AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}};
  return connect(socket_number, (const struct sockaddr*)&address, sizeof address) == 0 ? socket_number : -1;
}

static void world_cases(void) {
  cpu_set_t processors;
  struct sockaddr_in address = {0};
  socklen_t size = sizeof address;
  const struct sockaddr_un nobody = {AF_UNIX, "/nonexistent/socket"};
  CASE("getrandom", first_word(getrandom(bytes, sizeof bytes, 0)));
  CASE("getentropy", first_word(getentropy(bytes, sizeof bytes)));
  CASE("SYS_getrandom", first_word(syscall(SYS_getrandom, bytes, sizeof bytes, 0)));
  CASE("open", first_word(read(open("/dev/urandom", O_RDONLY | O_CLOEXEC), bytes, sizeof bytes)));
  CASE("open64", first_word(read(open64("/dev/random", O_RDONLY | O_CLOEXEC), bytes, sizeof bytes)));
  CASE("getpid", getpid());
  CASE("SYS_gettid", syscall(SYS_gettid));
  CASE("kill", kill(getpid(), 0));
  CASE("sysconf", sysconf(_SC_NPROCESSORS_ONLN));
  CASE("sched_getaffinity", (sched_getaffinity(0, sizeof processors, &processors), CPU_COUNT(&processors)));
  CASE("io_uring", error_of(syscall(SYS_io_uring_setup, 1, bytes)));
  CASE("connect", write(connected(2), "PING", 4));
  CASE("connect by path",
       error_of(connect(socket(AF_UNIX, SOCK_STREAM, 0), (const struct sockaddr*)&nobody, sizeof nobody)));
  CASE("getpeername",
       (getpeername(connected(2), (struct sockaddr*)&address, &size), ntohs(address.sin_port)));
  CASE("getsockname", (getsockname(connected(2), (struct sockaddr*)&address, &size), address.sin_family));
  CASE("setsockopt", setsockopt(connected(1), IPPROTO_TCP, TCP_NODELAY, &size, sizeof size));
  CASE("getsockopt", getsockopt(connected(1), IPPROTO_TCP, TCP_NODELAY, &address, &size));
}

static void misdeeds(void) {
  CASE("connect elsewhere", connected(999));
  CASE("timerfd_settime",
       timerfd_settime(timerfd_create(CLOCK_MONOTONIC, 0), 0, &(struct itimerspec){0}, NULL));
  CASE("setitimer", setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL));
  CASE("alarm", alarm(hour));
  CASE("system", system("true"));
  CASE("exit", (exit(3), 0));
  CASE("_exit", (_exit(4), 0));
  while (strcmp(name, "pselect") == 0)
    pselect(0, NULL, NULL, NULL, &(struct timespec){.tv_nsec = 50000000}, NULL);
  while (strcmp(name, "spin") == 0) __atomic_add_fetch(&word, 1, __ATOMIC_SEQ_CST);
}

// Before any snapshot is taken.
static int set_up(void) {
  set = epoll_create1(0);
  counter = eventfd(5, 0);
  file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  heap = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  heap[0] = 9;
  sem_init(&semaphore, 0, 0);
  return socketpair(AF_UNIX, SOCK_STREAM, 0, pair) != 0 || pipe(pipe_ends) != 0 ||
         write(pipe_ends[1], "ab", 2) != 2 || lseek(file, 10, SEEK_SET) != 10 ||
         madvise(heap, 4096, MADV_DONTFORK) != 0 ||
         epoll_ctl(set, EPOLL_CTL_ADD, pair[0], &(struct epoll_event){EPOLLIN, {.u32 = 42}}) != 0;
}

static sem_t asked;

static void* help_when_asked(void* unused) {
  sem_wait(&asked);
  return hold_for_an_hour(unused);
}

int main(void) {
  sem_init(&asked, 0, 0);
  if (set_up() != 0 || pthread_create(&helper, NULL, help_when_asked, NULL) != 0) return 1;
  size_t length = 0;
  for (char letter = 0; length + 1 < sizeof name && read(STDIN_FILENO, &letter, 1) == 1 && letter != '\n';) {
    if (length > 0 || letter != ' ') name[length++] = letter;
  }
  sem_post(&asked);
  sched_yield();
  const long began = milliseconds(CLOCK_MONOTONIC);
  result = -1;
  time_cases();
  lock_cases();
  descriptor_cases();
  world_cases();
  misdeeds();
  dprintf(STDOUT_FILENO, "%ld %ld\n", result, milliseconds(CLOCK_MONOTONIC) - began);
  return read(STDIN_FILENO, bytes, 1) < 0;
}
