namespace shapes {

struct Sized {
    char tag;
    int size;
};

template <typename T>
class Row : public Sized {
public:
    Row(__global T *first, int length) : Sized{'r', length}, first_(first) {}
    __global T &operator[](int index) const { return first_[index]; }

    template <typename Change>
    void apply(int index, Change change) const { (*this)[index] = change((*this)[index]); }

private:
    __global T *first_;
};

} // namespace shapes

struct Pair {
    int sum() const { return a + b; }
    int a, b;
};

__kernel void scale(__global int *data, __global const Pair *factor, int past)
{
    shapes::Row<int> row(data, 4);
    const shapes::Row<int> copy = row;
    const Pair own = *factor;
    auto times = [&](auto value) { return value * own.sum() + copy.size; };
    copy.apply(get_global_id(0) + past, times);
}

struct Line {
    Line(int from, int to) : start(from), slope(to - from) {}
    int at(int x) const { return start + slope * x; }
    int start, slope;
};

Line rising(2, 5);
Line steeper(rising.start, rising.at(2));

__kernel void constructed(__global int *out)
{
    out[get_global_id(0)] = steeper.at(get_global_id(0));
}

struct AddsOnLeaving {
    ~AddsOnLeaving() { *total += *amount; }
    __global int *total;
    const int *amount;
};

__kernel void destroyed(__global int *out, int dangles)
{
    for (int i = 1; i < 9; i++) {
        int amount = 10 * i;
        AddsOnLeaving inner{out, &amount};
        if (i == 2)
            break;
    }
    AddsOnLeaving outer{out, &dangles};
    if (dangles) {
        int gone = 1;
        outer.amount = &gone;
    }
}
